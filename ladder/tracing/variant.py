"""The traced build: ThreadSanitizer's instrumentation, linked to our runtime instead of its own."""

import functools
import hashlib
import re
import sys
from pathlib import Path

from ladder import simulator
from ladder.compiler import Variant, support_library, toolchain

RUNTIME = Path(__file__).parent / "runtime"

FLAGS = (
    "-fsanitize=thread",  # a call before each load and store
    "-fsanitize-coverage=trace-pc",  # and in each basic block, to follow a warp through loops
    "-Wno-tsan",
    "-g1",
    # Inline, and keep values in registers, as any compiler would; but keep each access in the
    # source one instruction, and a float4 in one piece.
    "-O1",
    "-finline-functions",
    "-finline-small-functions",
    "-fno-thread-jumps",
    "-fno-tree-loop-im",  # it would hoist a guarded read of shared memory, and so invent a race
    "-fno-tree-sink",
    "-fno-tree-sra",
    # Expanded in place, these would not be instrumented.
    "-fno-builtin-memcpy",
    "-fno-builtin-memmove",
    "-fno-builtin-memset",
    "-U_FORTIFY_SOURCE",
)


def runtime_library() -> Path:
    # As one unit, it compiles in a third of the time.
    first, *rest = sorted(RUNTIME.glob("*.cpp"))
    flags = ["-O2", f"-I{simulator.INCLUDE}", *(f"-include{source}" for source in rest)]
    flags.append("-DNDEBUG")  # as libtorch was built: RecordFunction's layout depends on it
    # Or a hook could call the kernel's own, instrumented, copy of a template such as std::set.
    flags.append("-Wl,-Bsymbolic-functions")
    return support_library("tracing", [first], [*flags, str(simulator.runtime())], torch=True)


def traced_variant() -> Variant | None:
    """How to build code for `record`; None unless the compiler is g++ on Linux."""
    if sys.platform != "linux" or toolchain.is_clang():
        return None
    library = runtime_library()
    wrapped = sorted(set(re.findall(r"__wrap_(\w+)\0", library.read_text("latin-1"), re.ASCII)))
    shim = RUNTIME / "include"
    # The build cache sees flags, but not the headers that they point to.
    version = hashlib.sha256((shim / "ATen/Parallel-inl.h").read_bytes()).hexdigest()[:12]
    return Variant(
        "traced",
        flags=(*FLAGS, f"-I{shim}", f"-DLADDER_TRACED=0x{version}"),
        link_flags=(str(library), "-Wl," + ",".join(f"--wrap={name}" for name in wrapped)),
        simulate=True,
    )


@functools.cache
def unseen_threading(binary: Path) -> tuple[set[str], bool]:
    """The OpenMP calls in a traced binary that the runtime lacks, and whether it starts threads."""
    symbols = binary.read_text("latin-1")
    starts_threads = re.search(r"\0(pthread_create|_ZNSt6thread15_M_start_thread)", symbols)
    return set(re.findall(r"\0(GOMP_[a-z_]+)", symbols)), bool(starts_threads)


@functools.cache
def can_use_threads(binary: Path) -> bool:
    """Built without OpenMP, at::parallel_for is a plain call, whatever its grain."""
    return bool(re.search(rb"GOMP_parallel|torch_parallel_for", binary.read_bytes()))
