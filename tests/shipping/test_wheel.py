"""A new project passes its own check, and its wheel works where only torch is installed."""

import importlib.metadata
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from ladder.compiler import toolchain
from ladder.course.project import create_project

PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"
USE_THE_WHEEL = """
import importlib.util
assert importlib.util.find_spec("ladder") is None

from decay_scan import decay_scan
import torch

assert decay_scan(torch.ones(1, 3), 0.5).tolist() == [[1, 1.5, 1.75]]
x = torch.randn(4, 3, dtype=torch.float64).t().requires_grad_()
assert torch.autograd.gradcheck(decay_scan, (x, 0.9))
assert torch.autograd.gradgradcheck(decay_scan, (x, 0.9))
loss = torch.compile(lambda x: decay_scan(x, 1.0).sum(), fullgraph=True, backend="aot_eager")
loss(x).backward()
assert x.grad.tolist() == [[4, 3, 2, 1]] * 3
try:
    decay_scan(torch.ones(3), 0.5)
except RuntimeError as error:
    print(error)
try:
    torch.func.jacfwd(decay_scan)(x.detach(), 0.5)
except NotImplementedError as error:
    print(error)
"""


def run(*command, cwd, expect=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return create_project("decay_scan", tmp_path_factory.mktemp("new") / "my café")


@pytest.fixture(scope="module")
def wheel(project):
    options = "--no-deps", "--no-build-isolation", "--no-index", "--wheel-dir", "dist"
    run(*PIP, "wheel", ".", *options, cwd=project)
    (built,) = (project / "dist").iterdir()
    return built


def with_requirements(name, extras=("",)):
    """An installed distribution, and every one that it needs."""
    distribution = importlib.metadata.distribution(name)
    yield distribution
    for need in map(Requirement, distribution.requires or ()):
        if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in extras):
            yield from with_requirements(need.name, ("", *need.extras))


def environment_with_torch(folder):
    """A new virtual environment. Linking to our torch saves downloading it again."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for distribution in with_requirements("torch"):
        for top in {file.parts[0] for file in distribution.files or ()} - {"..", "__pycache__"}:
            if not (packages / top).is_symlink():
                (packages / top).symlink_to(distribution.locate_file(top))
    return folder / "bin/python"


def test_the_wheel_runs_without_ladder(wheel, tmp_path):
    python = environment_with_torch(tmp_path / "clean")
    run(*PIP, "--python", python, "install", "--no-index", wheel, cwd=tmp_path)
    printed = run(python, "-I", "-c", USE_THE_WHEEL, cwd=tmp_path)
    assert "x must have 2 dimensions" in printed
    assert "no forward-mode derivative" in printed


def test_the_wheel_is_tied_to_no_python_torch_or_processor(wheel, tmp_path):
    assert "-cp311-abi3-" in wheel.name
    library = zipfile.ZipFile(wheel).extract("decay_scan/_C.abi3.so", tmp_path)
    needed = run(toolchain.program("nm"), "-u", "-C", library, cwd=tmp_path)
    assert "torch_parallel_for" in needed
    assert not [word for word in ("at::", "c10::", "torch::", " Py", "GOMP") if word in needed]
    assert "\tv" not in run(toolchain.program("objdump"), "-d", library, cwd=tmp_path)  # AVX


def test_the_check_passes(project, tmp_path):
    printed = run(sys.executable, project / "check.py", cwd=tmp_path)
    (passed,) = (line for line in printed.splitlines() if "passed:" in line)
    assert all(what in passed for what in ("long", "transposed", "strided gradients"))


def test_the_check_fails_on_a_wrong_gradient(tmp_path):
    project = create_project("decay_scan", tmp_path)
    registration = project / "src/decay_scan/registration.py"
    registration.write_text(registration.read_text().replace("return backward(", "return forward("))
    assert "wrong-gradient" in run(sys.executable, "check.py", cwd=project, expect=1)


def test_the_benchmark_races_every_workload(project):
    assert run(sys.executable, "benchmark.py", cwd=project).count("fastest") == 2
