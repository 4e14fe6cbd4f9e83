// Stage 2, accessors: no copy to keep alive, any strides, and either float dtype.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <limits>

#include "checks.h"

template <typename T>
void select_in_cloud(at::TensorAccessor<const T, 2> xyz, at::TensorAccessor<int32_t, 2> nearest,
                     T limit) {
  for (int64_t i = 0; i < xyz.size(0); ++i) {
    T best[8];
    for (int octant = 0; octant < 8; ++octant) {
      best[octant] = std::numeric_limits<T>::infinity();
      nearest[i][octant] = i;
    }
    for (int64_t j = 0; j < xyz.size(0); ++j) {
      const T dx = xyz[j][0] - xyz[i][0];
      const T dy = xyz[j][1] - xyz[i][1];
      const T dz = xyz[j][2] - xyz[i][2];
      const T distance = dx * dx + dy * dy + dz * dz;
      const int octant = 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0);
      // A strict < leaves a tie with the lowest j. NaN fails every comparison.
      if (distance <= limit && j != i && distance < best[octant]) {
        best[octant] = distance;
        nearest[i][octant] = j;
      }
    }
  }
}

at::Tensor cube_select(const at::Tensor& points, double radius) {
  check_cube_select(points, radius);
  at::Tensor nearest =
      at::empty({points.size(0), points.size(1), 8}, points.options().dtype(at::kInt));
  AT_DISPATCH_FLOATING_TYPES(points.scalar_type(), "cube_select", [&] {
    const auto clouds = points.accessor<const scalar_t, 3>();
    auto results = nearest.accessor<int32_t, 3>();
    for (int64_t cloud = 0; cloud < clouds.size(0); ++cloud) {
      select_in_cloud<scalar_t>(clouds[cloud], results[cloud], squared_radius<scalar_t>(radius));
    }
  });
  return nearest;
}

TORCH_LIBRARY(kernels, m) {
  m.def("cube_select(Tensor points, float radius) -> Tensor");
}
TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("cube_select", cube_select);
}
