// Stage 3, a query in each lane: every lane keeps its own best three, so lanes never have to talk
// to each other, and choosing becomes arithmetic on masks.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <algorithm>

#include "../common/lanes.h"
#include "checks.h"

template <typename T>
void search(at::TensorAccessor<const T, 2> queries, int64_t first,
            at::TensorAccessor<const T, 2> points, at::TensorAccessor<T, 2> distances,
            at::TensorAccessor<int32_t, 2> indices) {
  const int64_t used = std::min(kLanes<T>, queries.size(0) - first);
  Vector<T> x = {}, y = {}, z = {};
  for (int64_t lane = 0; lane < used; ++lane) {
    x[lane] = queries[first + lane][0];
    y[lane] = queries[first + lane][1];
    z[lane] = queries[first + lane][2];
  }
  Vector<T> d0 = splat(kFar<T>), d1 = d0, d2 = d0;
  Vector<Index<T>> j0 = {}, j1 = {}, j2 = {};
  for (Index<T> j = 0; j < points.size(0); ++j) {
    const Vector<T> dx = points[j][0] - x, dy = points[j][1] - y, dz = points[j][2] - z;
    const Vector<T> d = dx * dx + dy * dy + dz * dz;
    if (bits(d < d2) == 0) continue;
    // From the last slot up: take the slot above if the point beats that one, or else the point.
    j2 = d < d1 ? j1 : d < d2 ? j : j2;
    d2 = d < d1 ? d1 : d < d2 ? d : d2;
    j1 = d < d0 ? j0 : d < d1 ? j : j1;
    d1 = d < d0 ? d0 : d < d1 ? d : d1;
    j0 = d < d0 ? j : j0;
    d0 = d < d0 ? d : d0;
  }
  const Vector<T> distance[3] = {d0, d1, d2};
  const Vector<Index<T>> index[3] = {j0, j1, j2};
  for (int64_t lane = 0; lane < used; ++lane) {
    for (int slot = 0; slot < 3; ++slot) {
      distances[first + lane][slot] = distance[slot][lane];
      indices[first + lane][slot] = index[slot][lane];
    }
  }
}

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  at::Tensor distances = at::empty(queries.sizes(), queries.options());
  at::Tensor indices = at::empty(queries.sizes(), queries.options().dtype(at::kInt));
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    using T = scalar_t;
    const int64_t vectors = (queries.size(1) + kLanes<T> - 1) / kLanes<T>;
    const int64_t grain = 1 + 8192 / (1 + points.size(1));
    at::parallel_for(0, queries.size(0) * vectors, grain, [&](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t cloud = item / vectors;
        search<T>(queries.accessor<const T, 3>()[cloud], item % vectors * kLanes<T>,
                  points.accessor<const T, 3>()[cloud], distances.accessor<T, 3>()[cloud],
                  indices.accessor<int32_t, 3>()[cloud]);
      }
    });
  });
  return {distances, indices};
}

TORCH_LIBRARY(kernels, m) {
  m.def("three_nn(Tensor queries, Tensor points) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("three_nn", three_nn);
}
