// Stage 1, scalar: each query meets every point, one pair at a time, and keeps the best three.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include "best_three.h"
#include "checks.h"

template <typename T>
BestThree<T> search(at::TensorAccessor<const T, 1> query, at::TensorAccessor<const T, 2> points) {
  BestThree<T> best;
  for (int64_t j = 0; j < points.size(0); ++j) {
    const T dx = points[j][0] - query[0];
    const T dy = points[j][1] - query[1];
    const T dz = points[j][2] - query[2];
    best.offer(dx * dx + dy * dy + dz * dz, j);
  }
  return best;
}

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  at::Tensor distances = at::empty(queries.sizes(), queries.options());
  at::Tensor indices = at::empty(queries.sizes(), queries.options().dtype(at::kInt));
  const int64_t n = queries.size(1), m = points.size(1);
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    const auto query = queries.accessor<const scalar_t, 3>();
    const auto clouds = points.accessor<const scalar_t, 3>();
    at::parallel_for(0, queries.size(0) * n, 1 + 32768 / (1 + m), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        search<scalar_t>(query[row / n][row % n], clouds[row / n]).store(distances, indices, row);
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
