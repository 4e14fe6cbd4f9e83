"""Compiles a recipe to a shared library in the cache, without loading it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from ladder.compiler import cache, prelude, toolchain
from ladder.compiler.errors import BuildError, Place, compile_error, place_in
from ladder.compiler.recipe import Recipe


@dataclass(frozen=True)
class Variant:
    """One way of compiling any recipe, such as with a sanitizer."""

    name: str
    flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()  # of the process that loads it
    simulate: bool = False  # even where there is a GPU


PLAIN = Variant("plain")


@dataclass(frozen=True)
class Binary:
    path: Path
    recipe: Recipe
    backend: str

    @property
    def log(self) -> str:
        return self.path.with_name("log").read_text()

    def locate(self, offsets: Iterable[int]) -> list[Place | None]:
        """For each code offset, the innermost line of the learner's that it was compiled from."""
        addresses = [hex(offset) for offset in offsets]
        tool = toolchain.program("addr2line")
        table = tool and addresses and toolchain.ask(tool, "-aie", str(self.path), *addresses)
        if not table:
            return [None] * len(addresses)
        places = []
        for frames in re.split(r"^0x\w+$", table, flags=re.MULTILINE)[1:]:
            lines = re.findall(r"\.build/source/(.+):(\d+)", frames)
            found = (place_in(self.recipe.files, name, int(line)) for name, line in lines)
            places.append(next(filter(None, found), None))
        return places


def compile_recipe(
    recipe: Recipe, variant: Variant = PLAIN, on_miss: Callable[[], None] = lambda: None
) -> Binary:
    """The cached binary. `on_miss` can start other work to overlap with the compiler."""
    backend = "simulator" if recipe.cuda and variant.simulate else recipe.backend
    texts = {name: recipe.rewritten(name) for name in recipe.files}
    headers, after_headers = prelude.choose(recipe)
    flags = [*toolchain.host_flags(), *variant.flags, *recipe.flags]
    link = list(variant.link_flags)
    libraries = ["c10", "torch_cpu", "torch", *["torch_python"] * (prelude.EXTENSION in headers)]
    folders: list[str] = []
    nvcc: list[str] = []
    shims = ""
    cuda_flags: tuple[str, ...] = ()
    if backend == "simulator":
        from ladder import simulator

        try:
            texts = {name: simulator.translate(name, text) for name, text in texts.items()}
        except simulator.Unsupported as refusal:
            message, name, line = refusal.args
            raise BuildError(message, place_in(recipe.files, name, line)) from None
        flags += [*simulator.FLAGS, "-isystem", str(simulator.INCLUDE)]
        link += simulator.link_flags()
        headers = simulator.PRELUDE + headers
        shims = _contents(simulator.INCLUDE)
        cuda_flags = simulator.CU_FLAGS
    elif backend == "gpu":
        nvcc = toolchain.nvcc_command("sm_{}{}".format(*torch.cuda.get_device_capability()))
        flags += ["-isystem", str(toolchain.cuda_home() / "include")]
        shims = toolchain.ask(nvcc[0], "--version") or ""
        headers += prelude.CUDA * bool(headers)  # as on the simulator
        libraries += ["c10_cuda", "torch_cuda", "cudart"]
        folders = [str(toolchain.cuda_home() / "lib64"), str(toolchain.cuda_home() / "lib")]
    flags += toolchain.torch_includes()

    def forced_includes(work: Path, on_host: bool) -> list[str]:
        wait = variant != PLAIN or len(recipe.units) > 1
        wanted = on_host and headers and not recipe.flags
        if header := wanted and prelude.precompiled(headers, flags, shims, wait):
            (work / "after.h").write_text(after_headers)
            return ["-Werror=invalid-pch", "-include", str(header), "-include", "../after.h"]
        # Parsing all of ATen is slow, so a source that names its own headers gets only those.
        alone = recipe.flags and backend == "cpu" and re.search(r"<(ATen|torch)/", recipe.code)
        (work / "before.h").write_text("" if alone else headers + after_headers)
        return ["-include", "../before.h"]

    def produce(work: Path) -> None:
        on_miss()
        for name, text in texts.items():
            (work / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            (work / "source" / name).write_text(text, encoding="utf-8")
        local = [f"-I{posixpath.dirname(unit) or '.'}" for unit in recipe.units]
        objects = [f"../{number}.o" for number in range(len(recipe.units))]
        commands = []
        for unit, output in zip(recipe.units, objects, strict=True):
            on_host = not (nvcc and unit.endswith(".cu"))
            tool = [toolchain.compiler(), *flags, "-xc++"] if on_host else [*nvcc, *recipe.flags]
            own = [*forced_includes(work, on_host), *local, *cuda_flags * unit.endswith(".cu")]
            commands.append([*tool, *own, "-c", f"./{unit}", "-o", output])
        log = _run(commands, work / "source", recipe.files)
        linker = [toolchain.compiler(), *objects, "-o", "../kernel.so", *link]
        _run([linker + toolchain.link_flags(*libraries, folders=folders)], work / "source", {})
        (work / "log").write_text(log)
        for leftover in work.glob("*.o"):
            leftover.unlink()

    inputs = texts, recipe.units, headers, after_headers, flags, link, nvcc, shims, cuda_flags
    key = "kernel-" + cache.digest(inputs, toolchain.fingerprint())
    description = "Compiling" if variant == PLAIN else f"Compiling ({variant.name})"
    return Binary(cache.entry(key, produce, description) / "kernel.so", recipe, backend)


def support_library(
    name: str, sources: Sequence[Path], flags: Sequence[str] = (), torch: bool = False
) -> Path:
    """One of the toolkit's own runtimes, as a shared library."""
    options = [*toolchain.host_flags(), *flags, *(toolchain.torch_includes() if torch else ())]

    def produce(work: Path) -> None:
        libraries = toolchain.link_flags(*["c10", "torch_cpu"] * torch)
        _run(
            [[toolchain.compiler(), *map(str, sources), *options, *libraries, "-o", file]], work, {}
        )

    file = f"lib{name}.so"
    folders = sorted({source.parent for source in sources})
    key = cache.digest(sources, options, list(map(_contents, folders)), toolchain.fingerprint())
    return cache.entry(f"runtime-{key}", produce, f"Compiling the {name} runtime (once)") / file


def _contents(folder: Path) -> str:
    paths = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
    native = sorted(path for path in paths if path.suffix not in (".py", ".pyc"))
    return cache.digest([(path, path.read_bytes()) for path in native])


def _run(commands: Sequence[Sequence[str]], folder: Path, files: dict[str, str]) -> str:
    succeeded, log = toolchain.run(commands, folder)
    if not succeeded:
        raise compile_error(log, files)
    return log
