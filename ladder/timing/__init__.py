"""Races between versions of a function, and the limits of the machine that runs them."""

from ladder.timing.clock import measure, using_threads
from ladder.timing.cores import usable_cores
from ladder.timing.machine import Ceilings, cache_sizes, ceilings, huge_pages
from ladder.timing.racing import Disagreement, race
from ladder.timing.results import Race, Timing, format_seconds

__all__ = [
    "Ceilings",
    "Disagreement",
    "Race",
    "Timing",
    "cache_sizes",
    "ceilings",
    "format_seconds",
    "huge_pages",
    "measure",
    "race",
    "usable_cores",
    "using_threads",
]
