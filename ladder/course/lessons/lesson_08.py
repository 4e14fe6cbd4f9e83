"""How the exercises of lesson 08 are judged."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import ladder
from ladder.course.attempt import Attempt
from ladder.course.tasks import Arguments, Count, Function, Prediction, between
from ladder.tracing import Trace


def _offsets_and_strides() -> Iterator[Arguments]:
    yield 8 * between(0, 3), 1
    yield between(1, 7), 1
    yield between(0, 30), between(2, 7)
    yield between(0, 30), between(9, 40)
    yield between(1, 30), 0


def _strided_sectors(offset: int, stride: int) -> int:
    stage = ladder.build(ladder.stage("index_select/4_along_rows.cu"))
    index = offset + stride * torch.arange(32)
    trace = ladder.trace(stage.index_select, torch.ones(1, int(index[-1]) + 1), 1, index)
    return trace.line("x[row][pick]").loads.sectors


def _matrices() -> Iterator[Arguments]:
    for rows, cols in (between(3, 9), between(10, 15)), (between(65, 90), between(33, 63)):
        yield (torch.randn(rows, cols),)
    for shape in (between(5, 9), between(270, 300)), (0, 3), (3, 0):
        yield (torch.randn(shape),)


def _whole_warps() -> Tensor:
    return torch.randn(32 * between(2, 3), 32 * between(4, 6))


def _few_sectors(matrix: Callable[[], Tensor], unit: str) -> Count:
    return Count(lambda: (matrix(),), unit, lambda t: t.sectors, lambda t: 1.25 * t.sectors)


def _in_both_layouts(attempt: Attempt) -> None:
    _few_sectors(_whole_warps, "sectors when stored by rows")(attempt)
    _few_sectors(lambda: _whole_warps().t(), "sectors when stored by columns")(attempt)


def _vectors() -> Iterator[Arguments]:
    yield (torch.randn(4 * between(3, 9) + between(1, 3)),)
    for offset in 1, 2:
        yield (torch.randn(between(600, 900))[offset:],)
    yield (torch.randn(0),)


def _requests(trace: Trace) -> int:
    return trace.loads.requests + trace.stores.requests


_COPIES = ("contiguous", "clone", "copy_")

strided_sectors = Prediction(_offsets_and_strides, _strided_sectors, "sectors")
upside_down = Function(
    lambda x: x.flip(0), _matrices, may_refuse=["dtype"], bar=_few_sectors(_whole_warps, "sectors")
)
halved = Function(
    lambda x: x / 2, _matrices, may_refuse=["dtype"], forbid=_COPIES, bar=_in_both_layouts
)
negated = Function(
    lambda x: -x,
    _vectors,
    may_refuse=["dtype"],
    bar=Count(
        lambda: (torch.randn(512 * between(6, 9)),),
        "requests",
        count=_requests,
        at_most=lambda solution: 1.5 * _requests(solution),
    ),
)
