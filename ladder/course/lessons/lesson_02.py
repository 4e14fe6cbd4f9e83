"""The exercises of lesson 02: indexing tensors from C++, and what it costs."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ladder import isolation
from ladder.course.tasks import Arguments, Function, Prediction, Speed, between
from ladder.ops.reference.block_sum import block_sum


def _values_and_limits() -> Iterator[Arguments]:
    yield torch.tensor([[0.5, 0.75, 2.0], [-1.0, 0.25, 0.5]]), 0.5
    yield torch.randint(-8, 9, (between(4, 9), between(5, 12))) / 4, between(-3, 3) / 4
    yield torch.randn(3, between(4, 9), dtype=torch.float64), 0.0
    yield torch.empty(0, 3), 0.0


def _block_totals(x: Tensor, block: int, cumulative: bool) -> Tensor:
    sums = block_sum(x, block)
    return sums.cumsum(0) if cumulative else sums


def _blocks() -> Iterator[Arguments]:
    for cumulative in True, False:
        block = between(3, 5)
        yield torch.randn(4, 2), 2, cumulative
        yield torch.randn(block * between(3, 6) + between(1, 2), between(2, 6)), block, cumulative
        yield torch.empty(0, 3), 2, cumulative


def _profile_roughness(rows: int, cols: int) -> int:
    x, total = torch.rand(rows, cols), 0.0
    with torch.autograd.profiler.profile() as profiler:
        for row in range(1, rows):
            above = x[row - 1]
            for col in range(cols):
                total += abs(x[row][col].item() - above[col].item())
    return sum(event.cpu_parent is None for event in profiler.function_events)


count_above = Function(
    lambda x, limit: (x > limit).sum(1), _values_and_limits, may_refuse=["dtype"], allow=["add_"]
)
last_row_first = Function(
    lambda x: x.flip(0),
    lambda: [(torch.randn(rows, between(2, 6)),) for rows in (2, between(5, 12), 0)],
    may_refuse=["dtype"],
)
block_totals = Function(
    _block_totals,
    _blocks,
    may_refuse=["dtype"],
    allow=["add", "add_", "sum"],
    bar=Speed(lambda: (torch.randn(768, 1024), 2, True), within=3),
)
operator_calls = Prediction(
    lambda: [(between(3, 9), between(2, 9)) for _ in range(3)],
    # In a child, because the profiler writes to the terminal.
    lambda rows, cols: isolation.run(_profile_roughness, rows, cols).unwrap(),
    "calls",
)
