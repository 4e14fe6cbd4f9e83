// Stage 6, tiled: a block fetches each point once, into shared memory, for all of its threads.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "checks.h"
#include "nearest_three.cuh"

constexpr int kThreadsPerBlock = 128;

template <typename T>
__global__ void search(at::PackedTensorAccessor64<const T, 3> queries,
                       at::PackedTensorAccessor64<const T, 3> clouds, T* distances,
                       int32_t* indices) {
  __shared__ T tile[kThreadsPerBlock][3];
  const int64_t cloud = blockIdx.y, i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  // A thread with no query of its own still has its share of each tile to fetch.
  const auto query = queries[cloud][min(i, queries.size(1) - 1)];
  const auto points = clouds[cloud];
  const T x = query[0], y = query[1], z = query[2];
  NearestThree<T> best;
  for (int64_t first = 0; first < points.size(0); first += kThreadsPerBlock) {
    const int count = min(points.size(0) - first, int64_t(kThreadsPerBlock));
    for (int k = threadIdx.x; k < 3 * count; k += kThreadsPerBlock) {
      tile[k / 3][k % 3] = points[first + k / 3][k % 3];
    }
    __syncthreads();  // Nobody reads the tile until it is full.
    for (int j = 0; j < count; ++j) {
      const T dx = tile[j][0] - x, dy = tile[j][1] - y, dz = tile[j][2] - z;
      best.offer(dx * dx + dy * dy + dz * dz, first + j);
    }
    __syncthreads();  // Nobody refills the tile until everybody has read it.
  }
  if (i < queries.size(1)) best.store(distances, indices, cloud * queries.size(1) + i);
}

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  TORCH_CHECK_VALUE(queries.size(0) <= 65535, "queries has more clouds than this stage's grid");
  const c10::cuda::CUDAGuard on_device(queries.device());
  at::Tensor distances = at::empty(queries.sizes(), queries.options());
  at::Tensor indices = at::empty(queries.sizes(), queries.options().dtype(at::kInt));
  if (queries.numel() == 0) return {distances, indices};

  // A row of blocks for each cloud, so that the threads of a block all search the same points.
  const dim3 grid((queries.size(1) + kThreadsPerBlock - 1) / kThreadsPerBlock, queries.size(0));
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    search<scalar_t><<<grid, kThreadsPerBlock, 0, stream>>>(
        queries.packed_accessor64<const scalar_t, 3>(),
        points.packed_accessor64<const scalar_t, 3>(), distances.data_ptr<scalar_t>(),
        indices.data_ptr<int32_t>());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return {distances, indices};
}

TORCH_LIBRARY(kernels, m) {
  m.def("three_nn(Tensor queries, Tensor points) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("three_nn", three_nn);
}
