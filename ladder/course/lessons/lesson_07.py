"""How lesson 07's exercises are judged."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ladder.course.attempt import Attempt, NotSolved
from ladder.course.tasks import ANY, Arguments, Function, Prediction, Speed, between


class _Traffic(TorchDispatchMode):
    """Adds up the bytes of every tensor that goes into or comes out of an operator."""

    moved = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.moved += sum(value.nbytes for value in (*args, result) if isinstance(value, Tensor))
        return result


def _measure_traffic(rows: int, cols: int) -> int:
    x, weights = torch.rand(rows, cols), torch.rand(cols)
    with _Traffic() as counter:
        (x - x.mean(0)).mul_(weights).square().sum(1)
    return counter.moved


traffic = Prediction(
    lambda: [(between(2, 9), between(10, 19)), (between(200, 900), between(20, 90))],
    _measure_traffic,
    "bytes",
)


def _vectors(count: int, dtype: torch.dtype = torch.float32) -> Iterator[Arguments]:
    for length in (between(3, 9), between(100, 999)):
        yield tuple(torch.rand(length, dtype=dtype) for _ in range(count))


def _midpoint(a: Tensor, b: Tensor, out: Tensor) -> None:
    out.copy_((a + b) / 2)


def _largest_allocation(function: Callable[..., Any], length: int) -> int:
    a, b, out = torch.rand(3, length)
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        function(a, b, out)
    return max((event.self_cpu_memory_usage for event in profile.function_events), default=0)


def _allocates_nothing(attempt: Attempt) -> None:
    length = between(10_000, 20_000)
    # Torch wraps a number such as 0.5 in a tensor of a few bytes, which does no harm.
    if (size := attempt.run(_largest_allocation, attempt.function(), length)) > 64:
        message = f"The values are right, but for {length:,} elements it allocates {size:,} bytes."
        raise NotSolved("allocates", message)


midpoint = Function(_midpoint, lambda: _vectors(3), allow=ANY, bar=_allocates_nothing)


def _momentum_step(weights: Tensor, velocity: Tensor, grad: Tensor, rate: float) -> None:
    velocity.copy_(0.9 * velocity + grad)
    weights.copy_(weights - rate * velocity)


def _momentum_inputs() -> Iterator[Arguments]:
    for tensors in (*_vectors(3), *_vectors(3, torch.float64)):
        yield *tensors, between(1, 9) / 16


momentum_step = Function(_momentum_step, _momentum_inputs, may_refuse=("dtype",))


def _fade(a: Tensor, b: Tensor, t: Tensor, out: Tensor) -> None:
    out.copy_(torch.lerp(a, b, t * t * (3 - 2 * t)))


fade = Function(
    _fade,
    lambda: _vectors(4),
    may_refuse=("layout", "dtype"),
    allow=ANY,
    bar=Speed(lambda: tuple(torch.rand(1 << 21) for _ in range(4)), within=1.6),
)
