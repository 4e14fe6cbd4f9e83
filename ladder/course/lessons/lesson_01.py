"""The exercises of lesson 01: Python loops, and how to do without them."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ladder.course.tasks import ANY, Arguments, Function, Prediction, Speed, between


def _longest_runs(x: Tensor) -> Tensor:
    runs = [[sum(run) for _, run in groupby(row)] for row in (x > 0).tolist()]
    return torch.tensor([max(lengths, default=0) for lengths in runs], dtype=torch.int64)


def _rows_with_runs() -> Iterator[Arguments]:
    yield (torch.tensor([[1.0, 0, 2, 3], [-1, -2, 0, -3], [4, 5, 6, 7]]),)
    yield (torch.randint(-2, 6, (between(8, 16), between(10, 30))) / 2,)
    yield (torch.empty(0, 3),)


def _block_mean(x: Tensor, block: int) -> Tensor:
    return torch.stack([rows.mean(0) for rows in x.split(block)])


def _blocks() -> Iterator[Arguments]:
    yield torch.randn(4, 2), 2
    block = between(3, 6)
    yield torch.randn(block * between(2, 5) + between(1, 2), between(2, 9)), block


def _windows() -> Iterator[Arguments]:
    yield torch.randn(5), 2
    yield torch.randn(between(30, 90)), between(3, 9)
    yield torch.randn(6), 6
    yield torch.randn(4), 1


class _NewBytes(TorchFunctionMode):
    """Adds up the size of every result that is not a view."""

    total = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.total += result.nbytes if result._base is None else 0
        return result


def _temporary_bytes(rows: int, cols: int) -> int:
    x = torch.rand(rows, cols)
    with _NewBytes() as allocated:
        (x - x.mean(0)).square().view(-1, 2, cols).sum(1)
    return allocated.total


longest_runs = Function(
    _longest_runs,
    _rows_with_runs,
    may_refuse=["dtype"],
    allow=ANY,
    bar=Speed(lambda: (torch.randn(100, 100),), within=5),
)
block_mean = Function(_block_mean, _blocks, may_refuse=["dtype"], allow=ANY, forbid=["mean"])
moving_sum = Function(
    lambda x, width: x.unfold(0, width, 1).sum(1),
    _windows,
    may_refuse=["dtype"],
    allow=ANY,
    bar=Speed(lambda: (torch.randn(5000), 8), within=20),
)
temporary_bytes = Prediction(
    lambda: [(2 * between(2, 50), between(3, 100)) for _ in range(3)], _temporary_bytes, "bytes"
)
