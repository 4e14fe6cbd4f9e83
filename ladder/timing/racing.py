"""`ladder.race`: check that several functions agree, then time them, in a process that may die."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch

from ladder import isolation
from ladder.checking.comparison import mismatch
from ladder.timing.clock import SECONDS, first_call, take_turns, using_threads
from ladder.timing.effects import Arguments, Effect
from ladder.timing.results import Race

Compare = Callable[..., Any]


class Disagreement(ValueError):
    """A contender's result differs from the first one's, so its time would mean nothing."""


def race(
    contenders: Mapping[str, Callable[..., Any]],
    *args: Any,
    threads: int | None = None,
    bytes_moved: int | None = None,
    compare: Compare | None = None,
    seconds: float = SECONDS,
    timeout: float = 120,
) -> Race:
    """Time each function on `args`, once its result has matched that of the first.

    Arguments that a function writes to count as results, and are restored before every call.
    `bytes_moved` adds GB/s; `compare` judges results as in `ladder.check`; `seconds` is roughly
    the time spent on each contender; `timeout` is the longest that one turn may take.
    """
    if not isinstance(contenders, Mapping) or not all(map(callable, contenders.values())):
        raise TypeError('race takes a dict of functions, as in race({"mine": f, "torch": g}, x)')
    threads = torch.get_num_threads() if threads is None else threads
    job = functools.partial(_race, dict(contenders), args, threads, bytes_moved, compare, seconds)
    outcome = isolation.run(job, limits=isolation.Limits(seconds=timeout + seconds))
    try:
        return outcome.unwrap()
    except Exception as error:
        if outcome.notes and not isinstance(error, Disagreement):
            error.add_note(f"This happened while the race ran {outcome.notes[-1]!r}.")
        raise


def _race(
    contenders: dict[str, Callable[..., Any]],
    args: tuple[Any, ...],
    threads: int,
    bytes_moved: int | None,
    compare: Compare | None,
    seconds: float,
) -> Race:
    calls = {name: functools.partial(function, *args) for name, function in contenders.items()}
    arguments = Arguments(args)
    backends: dict[str, str] = {}
    expected: Effect | None = None
    with using_threads(threads):
        for name, call in calls.items():
            isolation.note(name)
            returned, backends[name] = first_call(call, args)
            effect = arguments.take_effect(returned)
            for what, got, wanted in effect.beside(expected) if expected else ():
                if problem := _judge(got, wanted, args, compare):
                    first = next(iter(calls))
                    raise Disagreement(f"{name!r} differs from {first!r} in {what}: {problem}")
            expected = expected or effect
        reset = arguments.restore if arguments.ever_written else None
        return take_turns(calls, backends, seconds, bytes_moved, reset, isolation.note)


def _judge(got: Any, expected: Any, args: tuple[Any, ...], compare: Compare | None) -> str | None:
    if compare is None:
        return mismatch(got, expected, args)
    return None if compare(got, expected, *args) else "compare= rejected it"
