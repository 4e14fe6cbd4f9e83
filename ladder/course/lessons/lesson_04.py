"""The exercises of lesson 04: accessors, dtype dispatch and loop order."""

from collections.abc import Callable, Iterator

import torch

from ladder.course.tasks import Arguments, Function, Prediction, Speed, between

COPIES = "contiguous", "clone", "copy_", "_to_copy"
LINE_BYTES = 64


def _both_dtypes(*smallest: int) -> Callable[[], Iterator[Arguments]]:
    """The smallest shape, a fresh larger one in each dtype, and an empty one."""

    def inputs() -> Iterator[Arguments]:
        yield (torch.randn(smallest),)
        for dtype in torch.float32, torch.float64:
            yield (torch.randn([size + between(2, 9) for size in smallest], dtype=dtype),)
        yield (torch.empty(0, *smallest[1:]),)

    return inputs


def _lines_touched(rows: int, cols: int, step: int) -> int:
    view = torch.empty(rows, cols)[:, ::step]
    return len({element.data_ptr() // LINE_BYTES for row in view for element in row})


channel_sums = Function(
    lambda x: x.sum((0, 2)), _both_dtypes(2, 3, 2), may_refuse=["dtype"], forbid=COPIES
)
neighbour_gaps = Function(lambda x: x.diff(dim=1), _both_dtypes(2, 3), may_refuse=["dtype"])
column_energy = Function(
    lambda x: x.square().sum(0),
    _both_dtypes(3, 2),
    may_refuse=["dtype"],
    bar=Speed(lambda: (torch.randn(4096, 1024),), within=3),
)
lines_touched = Prediction(
    lambda: [(between(2, 6), 64 * between(1, 4), step) for step in (1, 2 ** between(1, 3), 16, 64)],
    _lines_touched,
    "cache lines",
)
