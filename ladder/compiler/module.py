"""Loads a compiled binary into this process, once a child has shown that it is safe to."""

import ctypes
import importlib.util
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch

from ladder.compiler import registrations, toolchain
from ladder.compiler.binary import PLAIN, Binary, Variant, compile_recipe
from ladder.compiler.errors import BuildError, BuildWarning, first_mention, warnings_in
from ladder.compiler.load_errors import load_error
from ladder.compiler.recipe import Recipe, Source

child_variant: Variant | None = None  # set in an isolated child, which loads nothing else
_loaded: dict[Recipe, "Module"] = {}
_loading = threading.Lock()


class Module:
    """What a source registered, as attributes."""

    def __init__(self, binary: Binary, exports: dict[str, Any]) -> None:
        self.log = binary.log
        self.warnings = warnings_in(self.log, binary.recipe.files)
        vars(self).update(exports)
        self.binary = binary
        self.exports = exports
        self.namespace = binary.recipe.namespace
        self.backend = binary.backend
        self.device = "cuda" if binary.backend == "gpu" else "cpu"

    def __getattr__(self, name: str) -> Any:
        names = ", ".join(vars(self).get("exports", ()))
        advice = "nothing: add a TORCH_LIBRARY block, or pass functions=[...]"
        raise AttributeError(f"The module has no {name!r}. Its source registers {names or advice}.")

    @property
    def runs_on(self) -> str:
        if self.backend == "simulator":
            return f"the CUDA simulator, because {toolchain.why_simulated() or 'it is traced'}"
        return torch.cuda.get_device_name() if self.backend == "gpu" else "the CPU"

    def __repr__(self) -> str:
        return f"<module with {', '.join(self.exports) or 'nothing registered'}>"


def build(
    source: Source,
    functions: Sequence[str] | None = None,
    cuda: bool | None = None,
    *,
    flags: Sequence[str] = (),
    namespace: str | None = None,
) -> Module:
    """Compile C++ or CUDA text, a Path or a list of Paths, and load it.

    `functions` names plain functions to register. `cuda` defaults to whether any file ends in
    .cu. Extra compiler `flags` forgo the precompiled header. Raises BuildError.
    """
    module = load(Recipe.of(source, functions, cuda, flags, namespace))
    for message, place in warnings_in(module.binary.log, module.binary.recipe.files):
        warnings.warn_explicit(f"{message}\n  {place.code}", BuildWarning, place.file, place.line)
    return module


def loaded_modules() -> list[Module]:
    return list(_loaded.values())


def load(recipe: Recipe) -> Module:
    if recipe in _loaded and _loaded[recipe].binary.path.exists():
        return _loaded[recipe]
    binary = compile_recipe(recipe, child_variant) if child_variant else _compile_and_try(recipe)
    with _loading:
        if recipe in _loaded:  # its files had left the cache
            _loaded[recipe].binary = binary
        else:
            _loaded[recipe] = Module(binary, _open(binary))
            registrations.watch(recipe)
    return _loaded[recipe]


def _compile_and_try(recipe: Recipe) -> Binary:
    """A mistake in a registration aborts whoever loads it, so a child goes first."""
    from ladder import isolation

    binary = compile_recipe(recipe, PLAIN, on_miss=isolation.warm)
    proof = binary.path.with_name("loads")
    if not proof.exists():
        outcome = isolation.run(_try_loading, binary)
        if isinstance(outcome.error, BuildError):
            raise outcome.error
        if outcome.status != "returned":
            raise load_error(recipe, outcome.describe(), f"{outcome.error or ''}{outcome.output}")
        with suppress(OSError):
            proof.touch()
    return binary


def _try_loading(binary: Binary) -> None:
    _open(binary)


def _open(binary: Binary) -> dict[str, Any]:
    recipe = binary.recipe
    before = set(torch._C._dispatch_get_all_op_names())
    library = ctypes.CDLL(str(binary.path))
    exports = {}
    for qualified in sorted(set(torch._C._dispatch_get_all_op_names()) - before):
        namespace, _, name = qualified.split(".")[0].partition("::")
        if not hasattr(getattr(torch.ops, namespace), name):
            message = f"m.impl() names {name!r}, but no m.def() declares it."
            raise BuildError(message, first_mention(recipe.files, f'"{name}"'))
        packet = getattr(getattr(torch.ops, namespace), name)
        overloads = packet.overloads()
        exports[name] = getattr(packet, overloads[0]) if len(overloads) == 1 else packet
    if hasattr(library, f"PyInit_{recipe.namespace}"):
        spec = importlib.util.spec_from_file_location(recipe.namespace, binary.path)
        assert spec and spec.loader
        extension = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(extension)
        exports |= {name: item for name, item in vars(extension).items() if name[:2] != "__"}
    return exports
