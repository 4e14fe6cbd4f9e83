// Stage 2, a loop that the compiler can vectorise: x, y and z each lie in a run of their own, and
// the distances, which are independent, are found apart from the best three, which are not.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <algorithm>

#include "best_three.h"
#include "checks.h"

constexpr int64_t kBatch = 32;

template <typename T>
BestThree<T> search(at::TensorAccessor<const T, 1> query, const T* columns, int64_t count) {
  const T *x = columns, *y = x + count, *z = y + count;
  const T qx = query[0], qy = query[1], qz = query[2];
  BestThree<T> best;
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t size = std::min(kBatch, count - first);
    const T third = best.distance[2];
    T squared[kBatch];
    int nearer = 0;
    for (int64_t k = 0; k < size; ++k) {
      const T dx = x[first + k] - qx, dy = y[first + k] - qy, dz = z[first + k] - qz;
      squared[k] = dx * dx + dy * dy + dz * dz;
      nearer += squared[k] < third;
    }
    if (nearer == 0) continue;
    for (int64_t k = 0; k < size; ++k) best.offer(squared[k], first + k);
  }
  return best;
}

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  at::Tensor distances = at::empty(queries.sizes(), queries.options());
  at::Tensor indices = at::empty(queries.sizes(), queries.options().dtype(at::kInt));
  const at::Tensor columns = points.transpose(1, 2).contiguous();
  const int64_t n = queries.size(1), m = points.size(1);
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    const auto query = queries.accessor<const scalar_t, 3>();
    const scalar_t* clouds = columns.const_data_ptr<scalar_t>();
    at::parallel_for(0, queries.size(0) * n, 1 + 32768 / (1 + m), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        search<scalar_t>(query[row / n][row % n], clouds + row / n * 3 * m, m)
            .store(distances, indices, row);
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
