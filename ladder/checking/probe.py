"""Poisoned memory and operator counts, for the length of one call. probe.cpp does the work."""

import ctypes
import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ladder.compiler import support_library


class Poison(NamedTuple):
    """The byte that fills each kind of memory that a kernel has no business reading.

    A result that changes with one of them depends on that memory, which names the mistake.
    """

    fresh: int  # what empty() returns
    freed: int
    margin: int  # round a tensor, and between the elements of a view


# 0xFF reads as NaN or -1, and 0x7F as a huge number; a maximum hides one, a minimum the other.
POISONS = Poison(0xFF, 0xFF, 0xFF), Poison(0x7F, 0x7F, 0x7F)


@dataclass
class Damage:
    outside: bool = False
    after_free: bool = False


@dataclass
class Calls:
    counts: dict[str, int] = field(default_factory=dict)
    stacks: dict[str, str] = field(default_factory=dict)


@functools.cache
def library() -> Path:
    return support_library("probe", [Path(__file__).with_suffix(".cpp")], torch=True)


@functools.cache
def _open(path: Path) -> ctypes.CDLL:
    probe = ctypes.CDLL(str(path))
    probe.stop_counting.restype = ctypes.c_char_p
    return probe


@contextmanager
def poisoned(path: Path, poison: Poison) -> Iterator[Damage]:
    """Poison every CPU tensor made inside the block; afterwards, say what was overwritten."""
    damage = Damage()
    _open(path).start_poisoning(*poison)
    try:
        yield damage
    finally:
        bits = _open(path).stop_poisoning()
        damage.outside, damage.after_free = bool(bits & 1), bool(bits & 2)


@contextmanager
def counted(path: Path) -> Iterator[Calls]:
    """Count the aten operators called inside the block, on any thread, but not by each other."""
    calls = Calls()
    _open(path).start_counting()
    try:
        yield calls
    finally:
        for line in os.fsdecode(_open(path).stop_counting()).splitlines():
            name, count, stack = line.split("\t", 2)
            calls.counts[name], calls.stacks[name] = int(count), stack
