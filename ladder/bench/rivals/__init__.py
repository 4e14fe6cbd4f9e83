"""Operators written with Numba, SciPy and pykdtree, which are optional, and what peers share."""

import importlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch

from ladder.bench import Row
from ladder.bench.peers import optional, versus
from ladder.timing import Disagreement
from ladder.timing.clock import Call

# Brute force takes a slice of the rows at a time, so that their distances stay in cache.
PAIRS_AT_ONCE = 2**21


def installed(operator: str) -> dict[str, Callable[..., Any]]:
    """The operator's peers by library, or none where the `peers` extra is not installed."""
    if not all(map(optional, ["numba", "scipy", "pykdtree"])):
        return {}
    return importlib.import_module(f"{__name__}.{operator}").PEERS


def agreeing(
    peers: Mapping[str, Callable[..., Any]], args: tuple[Any, ...], agrees: Callable[[Any], Any]
) -> dict[str, Call]:
    """The peers as calls on `args`, once `agrees` has accepted what each returns."""
    for name, peer in peers.items():
        if not agrees(peer(*args)):
            raise Disagreement(f"{name} disagrees with our operator")
    return {name: partial(peer, *args) for name, peer in peers.items()}


def race(case: str, ours: Call, calls: dict[str, Call], targets: dict[str, float]) -> Iterator[Row]:
    """NumPy goes last and alone: its BLAS threads keep spinning, and slow whoever comes next."""
    if others := {name: call for name, call in calls.items() if name != "NumPy"}:
        yield from versus(case, ours, others, targets, check=False)
    if "NumPy" in calls:
        yield from versus(case, ours, {"NumPy": calls["NumPy"]}, check=False)


def on_threads(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    """For libraries that release the interpreter lock but start no threads of their own."""
    if len(items) == 1:
        return [function(items[0])]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(function, items))
