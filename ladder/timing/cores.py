"""How many cores this process may use, and how many of them others left free."""

import os
from collections.abc import Sequence
from typing import Any

import psutil


def _allowed_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def usable_cores() -> int:
    return len(_allowed_cpus())


def free_cores(times_before: Sequence[Any], own_seconds: float, wall_seconds: float) -> float:
    """The usable cores, less what other processes took since `psutil.cpu_times(percpu=True)`."""

    def busy(times: Sequence[Any]) -> float:
        cpus = [times[cpu] for cpu in _allowed_cpus() if cpu < len(times)]
        return sum(cpu.user + cpu.nice + cpu.system + getattr(cpu, "steal", 0) for cpu in cpus)

    taken = busy(psutil.cpu_times(percpu=True)) - busy(times_before) - own_seconds
    return usable_cores() - max(taken, 0) / wall_seconds
