// Stage 7, tuned CUDA: the tiles of stage 6, with fewer loads and branches for each pair
// (all_pairs.cuh).
#include <torch/library.h>

#include "../common/all_pairs.cuh"
#include "checks.h"
#include "nearest_three.cuh"

template <typename T>
struct ThreeForQuery {
  T* distances;
  int32_t* indices;
  NearestThree<T> best;

  __device__ void start(int32_t) {}
  __device__ bool wants(T squared) const { return squared < best.distance[2]; }
  __device__ void offer(T squared, int32_t j, const T*) { best.offer(squared, j); }
  __device__ void store(int64_t row) const { best.store(distances, indices, row); }
};

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  const at::Tensor distances = queries.new_empty(queries.sizes());
  const at::Tensor indices = queries.new_empty(queries.sizes(), at::kInt);
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    const ThreeForQuery<scalar_t> nothing_yet{distances.data_ptr<scalar_t>(),
                                              indices.data_ptr<int32_t>()};
    launch_search<scalar_t>(queries, points, nothing_yet);
  });
  return {distances, indices};
}

TORCH_LIBRARY(kernels, m) {
  m.def("three_nn(Tensor queries, Tensor points) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("three_nn", three_nn);
}
