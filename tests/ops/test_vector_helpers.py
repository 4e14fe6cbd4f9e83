import platform
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

import ladder
from ladder.compiler import toolchain

SOURCE = Path(__file__).with_name("vector_helpers.cpp")


def compile_helpers(compiler, program, *flags):
    options = ["-std=c++20", "-O2", "-Wall", "-Werror", f"-I{ladder.stage('common')}", *flags]
    subprocess.run([compiler, *options, SOURCE, "-o", program], check=True)
    return program


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 instruction sets")
@pytest.mark.parametrize(
    ("level", "runs_on"),
    [
        ("x86-64", {"DEFAULT", "AVX2", "AVX512"}),
        ("haswell", {"AVX2", "AVX512"}),
        ("skylake-avx512", {"AVX512"}),
    ],
)
def test_on_x86(tmp_path, level, runs_on):
    program = compile_helpers(toolchain.compiler(), tmp_path / "helpers", f"-march={level}")
    if torch.backends.cpu.get_cpu_capability() not in runs_on:
        pytest.skip(f"compiled for {level}, which this CPU cannot run")
    subprocess.run([program], check=True)


def test_on_arm(tmp_path):
    compiler, emulator = shutil.which("aarch64-linux-gnu-g++"), shutil.which("qemu-aarch64")
    if not (compiler and emulator):
        pytest.skip("needs an Arm cross compiler and qemu")
    subprocess.run(
        [emulator, compile_helpers(compiler, tmp_path / "helpers", "-static")], check=True
    )
