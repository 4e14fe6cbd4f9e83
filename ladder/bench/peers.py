"""Race an operator against the libraries that one would otherwise use."""

import copy
import functools
import importlib
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType, ModuleType
from typing import Any

import torch

from ladder.bench import Row
from ladder.checking.comparison import mismatch
from ladder.timing import Disagreement, measure
from ladder.timing.clock import Call

# What a call through torch.ops may cost beyond a built-in one: too little to judge a kernel by.
CALL_OVERHEAD = 5e-6
EAGER_FLOOR = 0.8


def optional(name: str) -> ModuleType | None:
    """A peer's library, or None where it is not installed."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` under torch.compile at its best: one graph, specialised to the shapes it gets."""
    # torch.compile falls back to eager after a few shapes per code object, so each use has its own.
    code, scope = function.__code__.replace(), function.__globals__
    fresh = FunctionType(code, scope, None, function.__defaults__, function.__closure__)
    return torch.compile(fresh, fullgraph=True, dynamic=False)


def in_slices(length: int, work: Callable[[slice], object]) -> None:
    """Give NumPy as many threads as torch has: it releases the GIL while it loops."""
    threads = torch.get_num_threads()
    parts = [slice(length * n // threads, length * (n + 1) // threads) for n in range(threads)]
    list(_pool(threads).map(work, parts))


_pool = functools.cache(ThreadPoolExecutor)


def versus(
    case: str,
    ours: Call,
    peers: Mapping[str, Call],
    targets: Mapping[str, float] | None = None,
    *,
    limits: Mapping[str, Call] | None = None,
    args: tuple[Any, ...] = (),
    check: bool = True,
    seconds: float = 0.1,
) -> Iterator[Row]:
    """A row for each peer, checked against `ours` and timed in turns with it.

    `targets` holds the least ratio by peer; "best" stands for the fastest of them, and "limit" for
    the fastest of `limits`, which are timed but compute something else. `args` sets the tolerance.
    A peer whose name starts with "eager" has EAGER_FLOOR, less CALL_OVERHEAD, as its default.
    """
    targets, limits = dict(targets or {}), limits or {}
    if check:
        _check_peers(case, ours, peers, args)
    race = measure({"ours": ours, **peers, **limits}, seconds=seconds, settle=True)
    time = {name: timing.median for name, timing in race.items()}
    for name in peers:
        if name.startswith("eager"):
            targets.setdefault(name, time[name] / (time[name] / EAGER_FLOOR + CALL_OVERHEAD))
    if "best" in targets:
        best = min(peers, key=time.__getitem__)
        targets[best] = max(targets["best"], targets.get(best, 0))
    for name in peers:
        yield Row(case, time["ours"], name, time[name], targets.get(name))
    if limits:
        best = min(limits, key=time.__getitem__)
        yield Row(case, time["ours"], f"limit: {best}", time[best], targets.get("limit"))


def _check_peers(case: str, ours: Call, peers: Mapping[str, Call], args: tuple[Any, ...]) -> None:
    expected = copy.deepcopy(ours())
    for name, peer in peers.items():
        got = peer()
        # Exact equality is far cheaper to establish on results this large.
        if isinstance(expected, torch.Tensor) and torch.equal(torch.as_tensor(got), expected):
            continue
        if problem := mismatch(got, expected, args):
            raise Disagreement(f"{case}: {name} disagrees with our operator: {problem}")
