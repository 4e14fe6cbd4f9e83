// Stage 3, CUDA: the loops over clouds and over i become the grid. The loop over j is unchanged.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <limits>

#include "checks.h"

constexpr int kThreadsPerBlock = 128;

template <typename T>
__global__ void select_for_point(at::PackedTensorAccessor64<const T, 3> points,
                                 at::PackedTensorAccessor64<int32_t, 3> results, T limit) {
  const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t cloud = thread / points.size(1), i = thread % points.size(1);
  if (cloud >= points.size(0)) return;
  const auto xyz = points[cloud];
  const T x = xyz[i][0], y = xyz[i][1], z = xyz[i][2];
  T best[8];
  int32_t nearest[8];
  for (int octant = 0; octant < 8; ++octant) {
    best[octant] = std::numeric_limits<T>::infinity();
    nearest[octant] = i;
  }
  for (int64_t j = 0; j < xyz.size(0); ++j) {
    const T dx = xyz[j][0] - x, dy = xyz[j][1] - y, dz = xyz[j][2] - z;
    const T distance = dx * dx + dy * dy + dz * dz;
    const int octant = 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0);
    // A strict < leaves a tie with the lowest j. NaN fails every comparison.
    if (distance <= limit && j != i && distance < best[octant]) {
      best[octant] = distance;
      nearest[octant] = j;
    }
  }
  for (int octant = 0; octant < 8; ++octant) results[cloud][i][octant] = nearest[octant];
}

at::Tensor cube_select(const at::Tensor& points, double radius) {
  check_cube_select(points, radius);
  const c10::cuda::CUDAGuard on_device(points.device());
  at::Tensor nearest =
      at::empty({points.size(0), points.size(1), 8}, points.options().dtype(at::kInt));
  if (nearest.numel() == 0) return nearest;

  const int64_t threads = points.size(0) * points.size(1);
  const int64_t blocks = (threads + kThreadsPerBlock - 1) / kThreadsPerBlock;
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES(points.scalar_type(), "cube_select", [&] {
    select_for_point<scalar_t><<<blocks, kThreadsPerBlock, 0, stream>>>(
        points.packed_accessor64<const scalar_t, 3>(), nearest.packed_accessor64<int32_t, 3>(),
        squared_radius<scalar_t>(radius));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return nearest;
}

TORCH_LIBRARY(kernels, m) {
  m.def("cube_select(Tensor points, float radius) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("cube_select", cube_select);
}
