"""The exercises of lesson 09: tails, masks, and loops that the compiler can vectorise."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ladder.course.tasks import Arguments, Function, Prediction, Speed, between


def _lengths() -> tuple[int, ...]:
    """Whole vectors and a tail at any width, less than a vector, no tail, and nothing."""
    return 16 * between(1, 4) + between(1, 3), 3, 32, 0


def _two_vectors() -> Iterator[Arguments]:
    for n in _lengths():
        yield torch.randn(n), torch.randn(n)


def _slow_trips(points: int, lanes: int) -> float:
    """Stage 3's loop, on a few thousand packets at once."""
    best, trips = torch.full((3, 4000, lanes), torch.inf), 0.0
    for _ in range(points):
        distance = torch.rand(4000, lanes)
        trips += float((distance < best[2]).any(1).float().mean())
        best[1:] = torch.maximum(best[:2], torch.minimum(best[1:], distance))
        best[0] = torch.minimum(best[0], distance)
    return round(trips, 1)


def _two_clouds() -> Iterator[Arguments]:
    for n in _lengths():
        yield torch.randn(n, 3), torch.randn(between(17, 40), 3)
    yield torch.randn(2, 3), torch.empty(0, 3)


def _nearest_gap(queries: Tensor, points: Tensor) -> Tensor:
    squared = (queries[:, None] - points).square().sum(-1)
    return torch.nn.functional.pad(squared, (0, 1), value=torch.inf).amin(1)


def _starts(count: int) -> Arguments:
    return (torch.randint(1, 20_001, (count,), dtype=torch.int32),)


def _hailstones(starts: Tensor) -> Tensor:
    n, steps = starts.numpy().astype("int64"), torch.zeros(len(starts), dtype=torch.int32)
    while (moving := n > 1).any():
        steps += torch.from_numpy(moving)
        n = np.where(moving, np.where(n % 2, 3 * n + 1, n // 2), n)
    return steps


squared_lengths = Function(lambda x, y: x * x + y * y, _two_vectors, may_refuse=["dtype"])
slow_trips = Prediction(
    lambda: [
        (between(1, 3), 4),
        (between(40, 90), 1),
        (between(40, 90), 4),
        (between(100, 150), 8),
    ],
    _slow_trips,
    "trips",
    tolerance=0.05,
)
nearest_gap = Function(
    _nearest_gap,
    _two_clouds,
    may_refuse=["dtype"],
    bar=Speed(lambda: (torch.rand(1000, 3), torch.rand(1000, 3))),
)
hailstones = Function(
    _hailstones,
    lambda: [(torch.tensor([6, 1, 27], dtype=torch.int32),), *map(_starts, _lengths())],
    may_refuse=["dtype"],
    bar=Speed(lambda: _starts(20_000), within=1.6),
)
