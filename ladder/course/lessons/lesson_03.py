"""The exercises of lesson 03: pointers, strides and lifetimes."""

from collections.abc import Iterator
from itertools import accumulate as scan

import torch
from torch import Tensor

from ladder.course.tasks import Arguments, Function, Prediction, Speed, between


def _rows_away_from_zero() -> Iterator[Arguments]:
    yield (torch.tensor([[3.0, 1, 2], [-4, -9, -6]]),)
    rows = between(4, 9)
    yield (torch.randn(rows, between(10, 20)) + 5 * torch.randn(rows, 1),)
    yield (torch.randn(3, 1),)
    yield (torch.empty(0, 3),)


def _accumulate(total: Tensor, x: Tensor) -> None:
    total += x


def _pairs() -> Iterator[Arguments]:
    for shape in (2, 3), (between(5, 40),), (0, 3):
        yield torch.randn(shape), torch.randn(shape)


def _smooth(x: Tensor, decay: float) -> Tensor:
    return x.new_tensor(list(scan(x.tolist(), lambda level, value: decay * level + value)))


def _storage_position(rows: int, cols: int, i: int, j: int) -> int:
    view = torch.empty(rows, cols)[1:, 2::3].t()
    return int(view[i, j].storage_offset())


row_ranges = Function(lambda x: x.amax(1) - x.amin(1), _rows_away_from_zero, may_refuse=["dtype"])
accumulate = Function(_accumulate, _pairs, may_refuse=["dtype"])
smooth = Function(
    _smooth,
    lambda: [(torch.randn(count), between(5, 9) / 10) for count in (4, between(30, 90), 0)],
    may_refuse=["dtype"],
    bar=Speed(lambda: (torch.randn(20000), 0.9), within=8),
)
storage_position = Prediction(
    lambda: [(between(8, 20), between(15, 30), i, between(5, 6)) for i in (0, 1, between(2, 4))],
    _storage_position,
    "elements from the start",
)
