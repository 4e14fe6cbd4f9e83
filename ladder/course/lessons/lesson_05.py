"""How the exercises of lesson 05 are judged."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

import ladder
from ladder.course.tasks import Arguments, Count, Function, Prediction, between

EMPTY = (0, 3), (3, 0)


def _rows_and_weights() -> Iterator[Arguments]:
    for rows, cols in (between(3, 9), between(3, 9)), (between(33, 60), between(35, 63)), *EMPTY:
        for dtype in torch.float32, torch.float64:
            yield torch.randn(rows, cols, dtype=dtype), torch.randn(rows, dtype=dtype)


def _two_vectors() -> Iterator[Arguments]:
    for rows, cols in (between(9, 15), between(33, 63)), (32, 64), (between(1, 7), 1), *EMPTY:
        yield torch.randn(rows), torch.randn(cols)


def _polynomial(x: Tensor, coefficients: list[float]) -> Tensor:
    terms = (c * x**power for power, c in enumerate(reversed(coefficients)))
    return sum(terms, torch.zeros_like(x))


def _polynomials() -> Iterator[Arguments]:
    for length, terms in (between(5, 20), between(2, 7)), (between(130, 250), 8), (9, 1), (0, 2):
        yield torch.rand(length), torch.rand(terms).tolist()


def _matrices() -> Iterator[Arguments]:
    yield (torch.randn(between(3, 9), between(3, 9)),)
    yield (torch.randn(between(1030, 1100), between(2, 5)),)
    yield from ((torch.randn(shape),) for shape in EMPTY)


def _block_sum_sizes() -> Iterator[Arguments]:
    yield 50, 20, 8
    yield 64 * between(1, 3), between(2, 9), 1
    for _ in range(3):
        yield 2 * between(20, 90) + 1, between(3, 40), 2 * between(1, 8)


def _idle_threads(rows: int, cols: int, block: int) -> int:
    stage = ladder.build(ladder.stage("block_sum/5_packed.cu"))
    trace = ladder.trace(stage.block_sum, torch.ones(rows, cols), block)
    (launch,) = trace.launches
    return math.prod(launch.grid + launch.block) - math.prod(trace.tensors["result"].shape)


scale_rows = Function(
    lambda x, weights: x * weights[:, None], _rows_and_weights, may_refuse=["dtype"]
)
addition_table = Function(lambda a, b: a[:, None] + b, _two_vectors, may_refuse=["dtype"])
polynomial = Function(_polynomial, _polynomials, may_refuse=["dtype"])
squared_norms = Function(
    lambda x: x.square().sum(1),
    _matrices,
    may_refuse=["dtype"],
    bar=Count(
        lambda: (torch.randn(between(1000, 1100), 8),),
        "load requests",
        count=lambda trace: trace.loads.requests,
        at_most=lambda solution: 2 * solution.loads.requests,
    ),
)
idle_threads = Prediction(_block_sum_sizes, _idle_threads, "idle threads")
