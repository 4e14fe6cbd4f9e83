"""`ladder doctor`: tries each tool that the course uses, and says how to mend what is missing."""

import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass

import torch

from ladder.compiler import BuildError, cache, toolchain
from ladder.compiler.toolchain import CONDA_ROUTE


@dataclass(frozen=True)
class Item:
    name: str
    found: str
    remedy: str = ""  # empty when all is well
    essential: bool = True


@dataclass(frozen=True)
class Diagnosis:
    items: list[Item]
    HEADER = ("", "Part", "Found", "What to do")

    @property
    def ok(self) -> bool:
        return not any(item.remedy and item.essential for item in self.items)

    def rows(self) -> list[tuple[str, str, str, str]]:
        marks = ("✓" if not i.remedy else "✗" if i.essential else "–" for i in self.items)
        return [(m, i.name, i.found, i.remedy) for m, i in zip(marks, self.items, strict=True)]

    def __str__(self) -> str:
        return "\n".join(
            f"{mark} {name:<11} {found}" + f"\n{'':14}{remedy}" * bool(remedy)
            for mark, name, found, remedy in self.rows()
        )


def _links(code: str, *flags: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = [toolchain.compiler(), "-std=c++20", *flags, "-xc++", "-", "-o", f"{folder}/a"]
        return subprocess.run(command, input=code.encode(), capture_output=True).returncode == 0


def _compiler_items() -> list[Item]:
    try:
        version = (toolchain.ask(toolchain.compiler(), "--version") or "?").splitlines()[0]
    except BuildError as error:
        return [Item("Compiler", "none", error.message)]
    empty = "int main() {}"
    if not _links(empty):
        return [
            Item("Compiler", f"{version}, without C++20", f"Install g++ 11+, or {CONDA_ROUTE}.")
        ]
    openmp = _links("#include <omp.h>\nint main() { return omp_get_thread_num(); }", "-fopenmp")
    sanitizer = _links(empty, "-fsanitize=address")
    python = _links(f"#include <Python.h>\n{empty}", "-fsyntax-only", *toolchain.torch_includes())
    traceable = sys.platform == "linux" and openmp and not toolchain.is_clang()

    def item(name: str, works: bool, what: str, remedy: str, essential: bool = False) -> Item:
        return Item(name, what if works else "missing", "" if works else remedy, essential)

    return [
        Item("Compiler", version),
        item("OpenMP", openmp, "-fopenmp links", f"Set CXX to g++, or {CONDA_ROUTE}.", True),
        item("Python.h", python, "for PYBIND11_MODULE", "Install python3-dev, for pybind11."),
        item("Sanitizer", sanitizer, "AddressSanitizer", f"Install libasan, or {CONDA_ROUTE}."),
        item("Tracing", traceable, "races and CUDA traces", "Use g++ on Linux or WSL for these."),
    ]


def _cuda_item() -> Item:
    if reason := toolchain.why_simulated():
        remedy = "Nothing, for the course. A GPU needs a CUDA build of torch and a matching nvcc."
        return Item("CUDA", f"the simulator, because {reason}", remedy, essential=False)
    return Item("CUDA", torch.cuda.get_device_name())


def _cache_item() -> Item:
    existing = next(path for path in (cache.folder(), *cache.folder().parents) if path.exists())
    if existing.is_dir() and os.access(existing, os.W_OK):
        return Item("Cache", "writable")
    return Item("Cache", f"cannot write to {existing}", "Set LADDER_CACHE to another folder.")


def doctor() -> Diagnosis:
    """What this machine has, and what to do about the rest."""
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    torch_item = Item("PyTorch", f"{torch.__version__}, {system}")
    return Diagnosis([torch_item, *_compiler_items(), _cuda_item(), _cache_item()])
