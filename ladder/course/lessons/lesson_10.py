"""How the exercises of lesson 10 are judged."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import ladder
from ladder.course.attempt import Attempt
from ladder.course.tasks import Arguments, Count, Function, Prediction, between

_READ_A_COLUMN = """
#include <c10/cuda/CUDAGuard.h>
__global__ void read_column(float* out, int width) {
  __shared__ float tile[32 * 128];
  tile[threadIdx.x * width] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x * width];
}
void column(at::Tensor out, int64_t width) {
  read_column<<<1, 32, 0, c10::cuda::getCurrentCUDAStream()>>>(out.data_ptr<float>(), width);
}
"""


def _lengths() -> list[int]:
    return [between(70, 100), 256, between(270, 380), between(1, 9), 0]


def _vectors() -> Iterator[Arguments]:
    return ((torch.randn(length),) for length in _lengths())


def _widths() -> Iterator[Arguments]:
    for twos in 1, 2, 4, 16, 32, 64:
        yield (twos * (2 * between(0, 64 // twos - 1) + 1),)


def _column_conflicts(width: int) -> int:
    column = ladder.build(_READ_A_COLUMN, ["column"], cuda=True).column
    return ladder.trace(column, torch.zeros(32), width).shared_loads.bank_conflicts


def _window_sums(x: Tensor) -> Tensor:
    return torch.nn.functional.pad(x, (0, 16)).unfold(0, 16, 1)[:-1].sum(1)


def _digits(length: int) -> Tensor:
    return torch.randint(10, (length,), dtype=torch.int32)


def _digit_counts(digits: Tensor) -> Tensor:
    return digits.bincount(minlength=10).int()


def _few_requests(access: str, vector: Callable[[int], Tensor]) -> Count:
    return Count(
        lambda: (vector(between(3000, 4000)),),
        f"{access} requests to global memory",
        count=lambda trace: getattr(trace, f"{access}s").requests,
        at_most=lambda solution: 2 * getattr(solution, f"{access}s").requests,
    )


def _few_loads_and_atomics(attempt: Attempt) -> None:
    for access in "load", "atomic":
        _few_requests(access, _digits)(attempt)


reverse_chunks = Function(
    lambda x: torch.cat([chunk.flip(0) for chunk in x.split(128)]), _vectors, may_refuse=["dtype"]
)
column_conflicts = Prediction(_widths, _column_conflicts, "conflicts")
window_sums = Function(
    _window_sums, _vectors, may_refuse=["dtype"], bar=_few_requests("load", torch.randn)
)
digit_counts = Function(
    _digit_counts, lambda: ((_digits(length),) for length in _lengths()), bar=_few_loads_and_atomics
)
