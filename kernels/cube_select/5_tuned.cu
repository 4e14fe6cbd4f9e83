// Stage 5, tuned CUDA: the tiled search of all_pairs.cuh, with all eight octants in registers.
#include <torch/library.h>

#include <limits>

#include "../common/all_pairs.cuh"
#include "checks.h"

template <typename T>
struct NearestByOctant {
  int32_t* results;
  T limit;
  int32_t own;
  T best[8];
  Pack<int32_t, 4> nearest[2];

  __device__ void start(int32_t i) {
    own = i;
    for (int slot = 0; slot < 8; ++slot) {
      best[slot] = std::numeric_limits<T>::infinity();
      nearest[slot / 4].values[slot % 4] = i;
    }
  }

  __device__ bool wants(T squared) const { return squared <= limit; }

  // Registers cannot be indexed, so best[octant] would move the array to memory. Try every slot.
  __device__ void offer(T squared, int32_t j, const T* offset) {
    const int octant = 4 * (offset[0] > 0) + 2 * (offset[1] > 0) + (offset[2] > 0);
#pragma unroll
    for (int slot = 0; slot < 8; ++slot) {
      const bool wins = (slot == octant) & (j != own) & (squared < best[slot]);
      int32_t& index = nearest[slot / 4].values[slot % 4];
      best[slot] = wins ? squared : best[slot];
      index = wins ? j : index;
    }
  }

  __device__ void store(int64_t row) const {
    store_pack(results + 8 * row, nearest[0]);
    store_pack(results + 8 * row + 4, nearest[1]);
  }
};

at::Tensor cube_select(const at::Tensor& points, double radius) {
  check_cube_select(points, radius);
  const at::Tensor nearest = points.new_empty({points.size(0), points.size(1), 8}, at::kInt);
  AT_DISPATCH_FLOATING_TYPES(points.scalar_type(), "cube_select", [&] {
    const NearestByOctant<scalar_t> nothing_yet{nearest.data_ptr<int32_t>(),
                                                squared_radius<scalar_t>(radius)};
    launch_search<scalar_t>(points, points, nothing_yet);
  });
  return nearest;
}

TORCH_LIBRARY(kernels, m) {
  m.def("cube_select(Tensor points, float radius) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("cube_select", cube_select);
}
