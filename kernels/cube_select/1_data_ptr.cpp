// Stage 1, data_ptr: compare every pair of points, reading a contiguous copy that has a name.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <algorithm>
#include <limits>

#include "checks.h"

void select_in_cloud(const float* xyz, int32_t* nearest, int64_t count, float limit) {
  for (int64_t i = 0; i < count; ++i) {
    float best[8];
    std::fill_n(best, 8, std::numeric_limits<float>::infinity());
    std::fill_n(nearest + 8 * i, 8, i);
    for (int64_t j = 0; j < count; ++j) {
      const float dx = xyz[3 * j] - xyz[3 * i];
      const float dy = xyz[3 * j + 1] - xyz[3 * i + 1];
      const float dz = xyz[3 * j + 2] - xyz[3 * i + 2];
      const float distance = dx * dx + dy * dy + dz * dz;
      const int octant = 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0);
      // A strict < leaves a tie with the lowest j. NaN fails every comparison.
      if (distance <= limit && j != i && distance < best[octant]) {
        best[octant] = distance;
        nearest[8 * i + octant] = j;
      }
    }
  }
}

at::Tensor cube_select(const at::Tensor& points, double radius) {
  check_cube_select(points, radius);
  TORCH_CHECK(points.scalar_type() == at::kFloat, "points must be float32 in this stage");
  // The name keeps the copy alive. In points.contiguous().data_ptr() it dies at the semicolon.
  const at::Tensor dense = points.contiguous();
  const int64_t clouds = points.size(0), count = points.size(1);
  // A new output is contiguous, so the writes land in the tensor that Python gets back.
  at::Tensor nearest = at::empty({clouds, count, 8}, points.options().dtype(at::kInt));
  for (int64_t cloud = 0; cloud < clouds; ++cloud) {
    select_in_cloud(dense.const_data_ptr<float>() + cloud * count * 3,
                    nearest.mutable_data_ptr<int32_t>() + cloud * count * 8, count,
                    squared_radius<float>(radius));
  }
  return nearest;
}

TORCH_LIBRARY(kernels, m) {
  m.def("cube_select(Tensor points, float radius) -> Tensor");
}
TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("cube_select", cube_select);
}
