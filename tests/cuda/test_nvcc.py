"""Every CUDA stage, solution and notebook cell is real CUDA: nvcc compiles it, GPU or not."""

import re

import pytest

from ladder.compiler import Recipe, cache, prelude, toolchain
from ladder.paths import MATERIAL
from tests.cuda.stages import notebook_cells

INCLUDE = re.compile(r'^#include (?:<.*>|"(.*)")$', re.MULTILINE)

pytestmark = pytest.mark.skipif(not toolchain.nvcc(), reason="nvcc is not installed")


def files(folder):
    return [(path, path.read_text()) for path in sorted((MATERIAL / folder).rglob("*.cu"))]


def one_unit(sources):
    """nvcc takes long over torch's headers, so they come once, then each source in a namespace."""
    includes, bodies = [], []
    for number, (path, text) in enumerate(sources):
        for line in INCLUDE.finditer(text):
            includes.append(
                f'#include "{(path.parent / line[1]).resolve()}"' if line[1] else line[0]
            )
        bodies.append(
            f'namespace source_{number} {{\n#line 1 "{path}"\n{INCLUDE.sub("", text)}\n}}'
        )
    return "\n".join([*dict.fromkeys(includes), *bodies])


def assert_compiles(unit):
    command = [*toolchain.nvcc_command("sm_90"), "-Xcompiler", "-O0", "-c", "unit.cu"]

    def produce(work):
        (work / "unit.cu").write_text(unit)
        succeeded, log = toolchain.run([command], work)
        assert succeeded, log
        (work / "unit.o").unlink()

    headers = [path.read_text() for path in sorted((MATERIAL / "kernels").glob("*/*.*h"))]
    versions = toolchain.ask(command[0], "--version"), toolchain.fingerprint()
    cache.entry("nvcc-" + cache.digest(unit, headers, command, versions), produce, "Running nvcc")


def test_stages_compile():
    assert_compiles(one_unit(files("kernels")))


def test_solutions_and_cells_compile():
    sources = [(path, body) for path, _, body in notebook_cells()]
    for path, text in files("solutions"):  # with the lines that register them
        sources.append((path, Recipe.of(text, [path.stem], cuda=True).rewritten("cell.cu")))
    assert {path.suffix for path, _ in sources} == {".cu", ".ipynb"}
    assert_compiles(prelude.ATEN + one_unit(sources))
