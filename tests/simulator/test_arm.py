import shutil
import subprocess
from pathlib import Path

import pytest

from ladder import simulator

COMPILER, EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"


@pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which(EMULATOR)), reason="needs an Arm toolchain"
)
def test_fibers_switch_on_arm(tmp_path):
    sources = [*(simulator.INCLUDE.parent / "runtime").glob("*.cpp")]
    sources.append(Path(__file__).parent / "kernels" / "scheduler_alone.cpp")
    flags = ["-std=c++20", "-O2", "-static", f"-I{simulator.INCLUDE}"]
    subprocess.run([COMPILER, *flags, *sources, "-o", tmp_path / "program"], check=True)
    output = subprocess.check_output([EMULATOR, tmp_path / "program"], text=True)
    assert output == f"thrown {sum(lane + 3 * 64 + 3 * (lane ^ 1) for lane in range(32)) * 4}"
