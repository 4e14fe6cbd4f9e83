"""CUDA on the CPU: what the compiler needs in order to build a .cu file without nvcc."""

import ctypes
import hashlib
import sys
from pathlib import Path

from ladder.simulator import devices, language, refusals
from ladder.simulator.tokens import Tokens, Unsupported

__all__ = [
    "CU_FLAGS",
    "FLAGS",
    "INCLUDE",
    "PRELUDE",
    "Unsupported",
    "launch_count",
    "link_flags",
    "runtime",
    "translate",
]

INCLUDE = Path(__file__).parent / "include"
PRELUDE = "#include <ladder/prelude.h>\n"
# Kernels reinterpret memory freely, and nvcc has no quarrel with the code behind these warnings.
_QUIET = ("unknown-pragmas", "sign-compare", "narrowing", "deprecated", "error=return-type")
FLAGS = ("-fno-strict-aliasing", *(f"-Wno-{warning}" for warning in _QUIET))
# For .cu files alone. translate() adds the prefix, so PyTorch's headers never see nvcc's macros.
CU_FLAGS = tuple(f"-DLADDER{name}={value}" for name, value in language.NVCC_MACROS.items())


def translate(name: str, text: str) -> str:
    """Turn a source or header of a CUDA extension into plain C++, with every line in its place."""
    tokens = Tokens(name, text)
    refusals.rewrite(tokens)
    devices.rewrite(tokens)
    language.rewrite(tokens)
    return str(tokens)


def runtime() -> Path:
    """The shared library that schedules simulated threads. Every variant uses the same one."""
    from ladder.compiler import support_library  # the compiler imports this package

    headers = b"".join(
        (INCLUDE / "ladder" / name).read_bytes() for name in ("observer.h", "scheduler.h")
    )
    # Or the scheduler could call a kernel's instrumented copy of a std:: template.
    own_templates = ["-Wl,-Bsymbolic-functions"] * (sys.platform == "linux")
    return support_library(
        "simulator",
        sorted((Path(__file__).parent / "runtime").glob("*.cpp")),
        flags=(f"-I{INCLUDE}", f"-DHEADERS_{hashlib.sha256(headers).hexdigest()}", *own_templates),
    )


def link_flags() -> tuple[str, ...]:
    return (str(runtime()),)


def launch_count() -> int:
    """How many launches this process has simulated."""
    from ladder.compiler import loaded_modules

    if all(module.backend != "simulator" for module in loaded_modules()):
        return 0
    return int(ctypes.CDLL(str(runtime())).ladder_launch_count())
