"""The compilers on this machine, and the flags that build against this torch."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import psutil
import torch
from torch.utils.cpp_extension import COMMON_NVCC_FLAGS, include_paths, library_paths

from ladder.compiler.cache import digest
from ladder.compiler.errors import BuildError

INCLUDE = Path(__file__).parent / "include"
MAX_SECONDS = 900
CONDA_ROUTE = "use the conda route, which brings its own (conda env create -f environment.yml)"
NATIVE = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
# Hidden symbols keep one build's statics from being shared with the next.
COMMON_FLAGS = ("-std=c++20", "-O3", "-fPIC", "-fvisibility=hidden", "-fopenmp")
WARNING_FLAGS = ("-Wall", "-Wno-sign-compare", "-Wno-unknown-pragmas", "-Werror=return-type")


def compiler() -> str:
    if sys.platform == "win32":
        raise BuildError("Kernels do not build on Windows itself: install WSL, and work inside it.")
    name = os.environ.get("CXX") or "c++"
    if path := shutil.which(name):
        return path
    raise BuildError(f"There is no C++ compiler named {name}: install g++, or {CONDA_ROUTE}.")


@cache
def ask(*command: str) -> str | None:
    """What a quick query prints, or None if it fails."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None


def _macros() -> str:
    """The compiler's predefined macros: its version, and this CPU's features."""
    if macros := ask(compiler(), "-std=c++20", "-fopenmp", NATIVE, "-dM", "-E", "-xc++", "-"):
        return macros
    raise BuildError(
        f"{compiler()} rejects -fopenmp or -std=c++20, as Apple's clang and g++ before 10 do: "
        f"set CXX to a newer g++, or {CONDA_ROUTE}."
    )


def is_clang() -> bool:
    return "__clang__" in _macros()


def library_file(name: str) -> Path | None:
    path = Path(ask(compiler(), f"-print-file-name={name}") or name)
    return path.resolve() if path.is_absolute() else None


def program(name: str) -> str | None:
    """A tool that comes with the compiler, such as addr2line."""
    return shutil.which(ask(compiler(), f"-print-prog-name={name}") or name)


def fingerprint() -> str:
    """Changes whenever the same source and flags could give another binary."""
    installed = Path(torch.__file__).stat().st_mtime_ns
    ours = (INCLUDE / "ladder_bind.h").read_text()
    versions = torch.__version__, torch.version.git_version, sys.version
    return digest(compiler(), _macros(), torch_includes(), installed, versions, ours)


@cache
def torch_includes() -> tuple[str, ...]:
    folders = [*include_paths(), sysconfig.get_path("include"), str(INCLUDE)]
    return tuple(flag for folder in folders for flag in ("-isystem", folder))


def host_flags() -> tuple[str, ...]:
    # Collecting garbage would touch every page of the precompiled header, and devirtualising
    # would compile dozens of torch's virtual functions that no kernel calls.
    quick = () if is_clang() else ("--param=ggc-min-heapsize=2000000", "-fno-devirtualize", "-pipe")
    return (*COMMON_FLAGS, NATIVE, *WARNING_FLAGS, *quick)


@cache
def _gold_links(driver: str) -> bool:
    """Conda's g++ finds the system's gold, and passes it options that it lacks."""
    with tempfile.TemporaryDirectory() as folder:
        return (
            ask(driver, "-fuse-ld=gold", "-shared", "-xc++", "-", "-o", f"{folder}/a") is not None
        )


def link_flags(*libraries: str, folders: Sequence[str] = ()) -> list[str]:
    flags = ["-shared", "-fopenmp"]
    if sys.platform == "darwin":
        flags += ["-undefined", "dynamic_lookup"]
    elif _gold_links(compiler()):
        flags += ["-fuse-ld=gold"]  # reads libtorch's symbols three times as fast
    for folder in (*library_paths(), *folders):
        flags += ["-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder]
    return flags + [f"-l{library}" for library in libraries]


def nvcc() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    return shutil.which("nvcc", path=f"{toolkit / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}")


def cuda_home() -> Path:
    return Path(nvcc() or "").resolve().parent.parent


def nvcc_command(architecture: str) -> list[str]:
    """nvcc and its flags for an architecture such as "sm_80". Compiles against CPU torch too."""
    command = [nvcc() or "nvcc", "-ccbin", compiler(), f"-arch={architecture}", "-lineinfo"]
    command += [*COMMON_FLAGS[:2], "-Xcompiler", ",".join(COMMON_FLAGS[2:]), *COMMON_NVCC_FLAGS]
    if torch.version.cuda is None:
        command.append("-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE")
    return command + list(torch_includes())


def why_simulated() -> str | None:
    """Why CUDA source goes to the simulator here; None if it goes to a GPU."""
    if os.environ.get("LADDER_SIMULATE", "0") not in ("", "0"):
        return "LADDER_SIMULATE is set"
    if torch.version.cuda is None:
        return "this is a CPU build of torch"
    if not torch.cuda.is_available():
        return "torch finds no GPU"
    if not (path := nvcc()):
        return "nvcc is not installed"
    major = torch.version.cuda.split(".")[0]
    if not re.search(rf"release {major}\.", ask(path, "--version") or ""):
        return f"torch needs nvcc {major}, and this one is another version"
    return None


def run(commands: Sequence[Sequence[str]], folder: Path) -> tuple[bool, str]:
    """Run commands side by side in `folder`: whether all succeeded, and what they printed."""
    # English, because the log is parsed; huge pages, because g++ is all pointer chasing.
    environment = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", **os.environ, "LC_ALL": "C"}
    start = partial(psutil.Popen, cwd=folder, env=environment)
    width = os.cpu_count() or 1
    started: list[psutil.Popen] = []
    log = ""
    try:
        for first in range(0, len(commands), width):
            for command in commands[first : first + width]:
                started.append(
                    start(list(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                )
            for process in started[first:]:
                log += process.communicate(timeout=MAX_SECONDS)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise BuildError(f"The compiler was still running after {MAX_SECONDS} s.") from None
    finally:
        for process in started:
            if process.poll() is None:
                for member in (*process.children(recursive=True), process):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.communicate()
    return all(process.returncode == 0 for process in started), log
