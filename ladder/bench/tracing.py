"""What ladder.trace costs on large launches."""

import resource
import time
from collections.abc import Iterator

import torch

import ladder
from ladder.bench import Row
from ladder.tracing import traced_variant

SOURCE = """
#include <ATen/cuda/CUDAContext.h>

__global__ void add_kernel(const float* a, const float* b, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] + b[i];
}

__global__ void sum_kernel(const float* a, const float*, float* out, int n) {
  __shared__ float partial[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = i < n ? a[i] : 0;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

void launch(at::Tensor a, at::Tensor b, at::Tensor out, bool barriers) {
  const int n = a.numel(), blocks = (n + 255) / 256;
  const auto kernel = barriers ? sum_kernel : add_kernel;
  kernel<<<blocks, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
      a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), n);
}
"""
MILLION = 1_000_000


def _launch(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, barriers: bool) -> int:
    """Returns the peak resident bytes of the tracing process, torch's own included."""
    ladder.build(SOURCE, ["launch"], cuda=True).launch(a, b, out, barriers)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _cost(threads: int, barriers: bool) -> tuple[float, float]:
    """Seconds from call to result, and gigabytes."""
    a, b, out = (torch.rand(threads) for _ in range(3))
    start = time.perf_counter()
    trace = ladder.trace(_launch, a, b, out, barriers)
    seconds = time.perf_counter() - start
    assert not trace.faults and trace.loads.sectors == threads // 8 * (1 if barriers else 2)
    return seconds, trace.result / 1e9


def rows() -> Iterator[Row]:
    if traced_variant() is None:
        return
    _cost(256, False)  # compiles
    for name, barriers in [("add", False), ("tree sum with 8 barriers", True)]:
        seconds, gigabytes = _cost(MILLION, barriers)
        yield Row(f"trace {name}, 1M threads", seconds, "limit", 5, 1)
        yield Row(f"trace {name}, 1M threads, memory", gigabytes, "limit", 1, 1, "GB")
        # Linear growth, with a quarter to spare for noise.
        larger = _cost(10 * MILLION, barriers)
        case, peer = f"trace {name}, 10M threads", "10 x the cost of 1M"
        yield Row(case, larger[0], peer, 10 * seconds, 0.8)
        yield Row(f"{case}, memory", larger[1], peer, 10 * gigabytes, 0.8, "GB")
