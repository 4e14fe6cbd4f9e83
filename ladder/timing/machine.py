"""This machine's limits: the most that any kernel can hope for, and what shapes it."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import torch

from ladder.compiler import Module, build
from ladder.paths import MATERIAL
from ladder.timing.clock import Call, measure

SYSTEM = Path("/sys")
MIB = 1 << 20


@dataclass(frozen=True)
class Ceilings:
    read_gb_per_s: float
    copy_gb_per_s: float  # bytes read plus bytes written
    gflops: float  # float32, with a multiply-add counted as two
    threads: int

    def __str__(self) -> str:
        return (
            f"read {self.read_gb_per_s:.1f} GB/s, copy {self.copy_gb_per_s:.1f} GB/s, "
            f"{self.gflops:.0f} GFLOP/s in float32, "
            f"on {self.threads} thread{'s' * (self.threads > 1)}"
        )


def ceilings(threads: int | None = None) -> Ceilings:
    """Measure memory bandwidth, on data too large for the caches, and peak arithmetic."""
    size = min(max(4 * max(cache_sizes().values(), default=0), 256 * MIB), 1024 * MIB)
    x = torch.ones(size // 4)
    reads = measure(read_loops(x), threads=threads, seconds=0.1)
    copies = measure(copy_loops(x, torch.empty_like(x)), threads=threads, seconds=0.1)
    operations = []
    arithmetic = measure(
        {"peak": lambda: operations.append(_loops().multiply_add(1_000_000, 0.5))}, threads=threads
    )
    # Noise only ever slows a loop down, so the quicker samples are nearer the limit.
    return Ceilings(
        read_gb_per_s=size / min(timing.low for timing in reads.values()) / 1e9,
        copy_gb_per_s=2 * size / min(timing.low for timing in copies.values()) / 1e9,
        gflops=operations[0] / arithmetic["peak"].low / 1e9,
        threads=reads.threads,
    )


def read_loops(x: torch.Tensor) -> dict[str, Call]:
    """Ways to read the contiguous tensor `x` once. Which is fastest depends on the machine."""
    floats = x.view(-1).view(torch.float32)
    return {f"read, {n} streams": functools.partial(_loops().read, floats, n) for n in (1, 4, 8)}


def copy_loops(x: torch.Tensor, out: torch.Tensor) -> dict[str, Call]:
    """Ways to copy one contiguous tensor into another."""
    floats = [tensor.view(-1).view(torch.float32) for tensor in (x, out)]
    return {
        "copy, ordinary stores": functools.partial(_loops().copy, *floats, False),
        "copy, streaming stores": functools.partial(_loops().copy, *floats, True),
        "copy_": functools.partial(out.copy_, x),
    }


@functools.cache
def _loops() -> Module:
    return build(MATERIAL / "kernels" / "common" / "ceilings.cpp")


def cache_sizes() -> dict[str, int]:
    """Bytes in each data cache that one core can use: "L1", "L2"... Empty except on Linux."""
    sizes = {}
    for size in sorted(SYSTEM.glob("devices/system/cpu/cpu0/cache/index*/size")):
        kind, level = (size.with_name(name).read_text().strip() for name in ("type", "level"))
        if kind != "Instruction":
            sizes[f"L{level}"] = int(size.read_text().strip().removesuffix("K")) * 1024
    return sizes


def huge_pages() -> str:
    """When the system hands out huge pages: "always", "madvise" (on request) or "never"."""
    setting = SYSTEM / "kernel/mm/transparent_hugepage/enabled"
    return re.findall(r"\[(\w+)\]", setting.read_text())[0] if setting.exists() else "never"
