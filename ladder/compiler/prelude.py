"""Picks the lightest set of torch headers that a source needs, and precompiles it."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ladder.compiler import cache, toolchain
from ladder.compiler.errors import BuildError, compile_error
from ladder.compiler.recipe import Recipe

ATEN = """\
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>
#include <ladder_bind.h>
"""
CUDA = "#include <c10/cuda/CUDAGuard.h>\n"
EXTENSION = "#include <torch/extension.h>\n"
# As much of torch/extension.h as most `load_inline` sources rely on, for none of its cost.
TORCH_ALIASES = """\
namespace torch {
using namespace at;
constexpr auto kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr auto kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
}
"""
_ALIASED = (
    r"Tensor\w*|PackedTensorAccessor\d+|\w+PtrTraits|ScalarType|IntArrayRef|dtype"
    r"|(empty|zeros|ones|full)(_like)?|k(Float|U?Int)\d*|k(Double|Half|Long|Bool|CPU|CUDA)"
)
_PLUGIN = Path(__file__).with_name("instantiate_plugin.cpp")
_LIBRARY = r"Library|CppFunction|dispatch|schema"
_HEAVY = r"torch/(extension|torch|all|script|types|python|autograd)\.h|pybind11|PYBIND11|\bpy::"


def choose(recipe: Recipe) -> tuple[str, str]:
    """The headers to put before each file, and any lines that must follow them."""
    code = recipe.code
    if "torch/csrc/stable/" in code and "<ATen/" not in code:
        return "", ""  # light already, and TORCH_TARGET_VERSION forbids ATen
    if re.search(_HEAVY, code):
        return ATEN + EXTENSION, ""
    names = set(re.findall(rf"\btorch::(?!(?:{_LIBRARY}|stable|headeronly)\b)(\w+)", code))
    if any(not re.fullmatch(_ALIASED, name) for name in names):
        return ATEN + EXTENSION, ""
    return ATEN, TORCH_ALIASES if names else ""


def precompiled(text: str, flags: Sequence[str], shims: str, wait: bool = True) -> Path | None:
    """A header holding `text`, beside its compiled form. `shims` stands for our own headers.

    Precompiling takes twice as long as parsing. So if nobody has begun it and `wait` is false,
    it is begun in the background, for the next build.
    """

    def produce(work: Path) -> None:
        (work / "prelude.h").write_text(text + "#pragma ladder instantiate\n")
        output = "prelude.h.pch" if toolchain.is_clang() else "prelude.h.gch"
        source = ["-xc++-header", str(work / "prelude.h"), "-o", output]
        command = [toolchain.compiler(), *flags, *_instantiating(work), *source]
        succeeded, log = toolchain.run([command], work)
        if not succeeded:
            raise compile_error(log, {})

    def header() -> Path:
        return cache.entry(key, produce, "Precompiling PyTorch's headers (once)") / "prelude.h"

    def for_next_time() -> None:
        with suppress(BuildError):  # the next build tries again, and reports it
            header()

    key = "headers-" + cache.digest(
        text, flags, shims, _PLUGIN.read_text(), toolchain.fingerprint()
    )
    if wait or cache.begun(key):
        return header()
    threading.Thread(target=for_next_time).start()
    return None


def _instantiating(work: Path) -> list[str]:
    """Flags that save the header's own template instantiations with it."""
    if toolchain.is_clang():
        return ["-fpch-instantiate-templates"]
    compiler, use = toolchain.compiler(), f"-fplugin={work / 'ladder.so'}"
    toolchain.run([[compiler, "-shared", "-fPIC", str(_PLUGIN), "-o", "ladder.so"]], work)
    loads = toolchain.ask(compiler, use, "-fsyntax-only", "-xc++", "-") is not None
    return [use] * loads
