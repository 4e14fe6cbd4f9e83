"""The CUDA simulator against Numba's, and what simulation adds to the time from edit to result."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any
from unittest import mock

import torch

from ladder import isolation
from ladder.bench import Row
from ladder.compiler import Module, Variant, build

THREADS = 128
ELEMENTS = 8 * THREADS
EDITS = 3
# Numba chooses its simulator once, on import, so it gets a process of its own.
NUMBA = Variant("numba", environment=(("NUMBA_ENABLE_CUDASIM", "1"),))

KERNELS = """
__global__ void add_kernel(const float* x, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] + x[i];
}

__global__ void reduce_kernel(const float* x, float* out) {
  __shared__ float sums[THREADS];
  const int t = threadIdx.x;
  sums[t] = x[blockIdx.x * THREADS + t];
  for (int step = THREADS / 2; step > 0; step /= 2) {
    __syncthreads();
    if (t < step) sums[t] += sums[t + step];
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

void add(const at::Tensor& x, at::Tensor& out) {
  add_kernel<<<x.numel() / THREADS, THREADS>>>(
      x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
}

void reduce(const at::Tensor& x, at::Tensor& out) {
  reduce_kernel<<<x.numel() / THREADS, THREADS>>>(x.data_ptr<float>(), out.data_ptr<float>());
}
""".replace("THREADS", str(THREADS))

SCALE_CPP = """
at::Tensor scale(const at::Tensor& x) {
  at::Tensor out = at::empty_like(x);
  auto from = x.accessor<float, 1>(), to = out.accessor<float, 1>();
  for (int64_t i = 0; i < from.size(0); ++i) to[i] = 2 * from[i];
  return out;
}
"""
SCALE_CU = """
using Vector = at::PackedTensorAccessor32<float, 1>;

__global__ void scale_kernel(Vector from, Vector to) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < from.size(0)) to[i] = 2 * from[i];
}

at::Tensor scale(const at::Tensor& x) {
  at::Tensor out = at::empty_like(x);
  scale_kernel<<<(x.numel() + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor32<float, 1>(), out.packed_accessor32<float, 1>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

cuda: Any = None  # Numba's simulator looks for its module among a kernel's globals


def _numba_add(x: Any, out: Any) -> None:
    i = cuda.grid(1)
    if i < x.size:
        out[i] = x[i] + x[i]


def _numba_reduce(x: Any, out: Any) -> None:
    sums = cuda.shared.array(THREADS, x.dtype)
    t = cuda.threadIdx.x
    sums[t] = x[cuda.blockIdx.x * THREADS + t]
    step = THREADS // 2
    while step > 0:
        cuda.syncthreads()
        if t < step:
            sums[t] += sums[t + step]
        step //= 2
    if t == 0:
        out[cuda.blockIdx.x] = sums[0]


def rows() -> Iterator[Row]:
    with mock.patch.dict(os.environ, LADDER_SIMULATE="1"):
        yield from _against_numba(build(KERNELS, ["add", "reduce"], cuda=True))
        yield _edit_to_result()


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _numba_seconds(kernel: Callable[..., None], x: torch.Tensor, expected: torch.Tensor) -> float:
    global cuda
    from numba import cuda

    out = torch.zeros_like(expected)
    launch = cuda.jit(kernel)[ELEMENTS // THREADS, THREADS]
    seconds = _seconds(partial(launch, x.numpy(), out.numpy()))
    assert torch.equal(out, expected)
    return seconds


def _against_numba(module: Module) -> Iterator[Row]:
    x = (torch.arange(ELEMENTS) % 7).float()
    cases = [
        ("no barriers", module.add, _numba_add, x + x),
        ("7 barriers", module.reduce, _numba_reduce, x.view(-1, THREADS).sum(1)),
    ]
    for case, kernel, numba_kernel, expected in cases:
        out = torch.zeros_like(expected)
        ours = median(_seconds(partial(kernel, x, out)) for _ in range(21))
        assert torch.equal(out, expected)
        theirs = isolation.run(_numba_seconds, numba_kernel, x, expected, variant=NUMBA).unwrap()
        yield Row(f"{ELEMENTS} threads, {case}", ours, "Numba's CUDA simulator", theirs, target=100)


def _edit_to_result() -> Row:
    x = torch.ones(1000)

    def edit_and_run(source: str) -> None:
        module = build(f"{source}// {uuid.uuid4()}", ["scale"], cuda=source is SCALE_CU)
        assert torch.equal(module.scale(x), 2 * x)

    build(SCALE_CPP, ["scale"])  # precompiles the headers, as KERNELS did for the simulator
    times = [
        [_seconds(partial(edit_and_run, source)) for source in (SCALE_CU, SCALE_CPP)]
        for _ in range(EDITS)
    ]
    simulated, plain = map(median, zip(*times, strict=True))
    return Row("edit to result, simulated .cu", simulated, "1.5 times a .cpp", 1.5 * plain, 1)
