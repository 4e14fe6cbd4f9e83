// Stage 4, a better algorithm: the same lanes of queries, but they meet only the points in nearby
// boxes of a k-d tree. A second tree sorts the queries, so that those in a vector lie together.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <algorithm>

#include "../common/kd_tree.h"
#include "../common/packet.h"
#include "checks.h"

template <typename T>
struct ThreeNearest {
  Vector<T> distance[3] = {splat(kFar<T>), splat(kFar<T>), splat(kFar<T>)};
  Vector<Index<T>> index[3] = {};

  Vector<T> reach(const Box<T>&, const Packet<T>&) const { return distance[2]; }

  // Boxes do not come in index order, so ties need the index. Each slot keeps the better of
  // what it holds and what it is offered, and passes the other on.
  void scan(const Box<T>& leaf, const Packet<T>& packet) {
    ThreeNearest best = *this;  // A local copy can stay in registers.
    for (int64_t p = 0; p < leaf.count; ++p) {
      const Vector<T> d = packet.distance(leaf.points[p]);
      const Vector<Index<T>> j = splat(leaf.points[p].index);
      Mask<T> wins[3];
      for (int s = 0; s < 3; ++s) wins[s] = beats(d, j, best.distance[s], best.index[s]);
      for (int s = 2; s >= 0; --s) {
        best.distance[s] = d < best.distance[s] ? d : best.distance[s];
        best.index[s] = wins[s] ? j : best.index[s];
        if (s == 0) break;
        best.distance[s] = larger(best.distance[s - 1], best.distance[s]);
        best.index[s] = wins[s - 1] ? best.index[s - 1] : best.index[s];
      }
    }
    *this = best;
  }
};

template <typename T>
void search(const at::Tensor& queries, const at::Tensor& points, T* distances, int32_t* indices) {
  const int64_t n = queries.size(1), m = points.size(1);
  // A cut pays only if enough of the other side will pass by. With no cuts, this is brute force.
  const Forest<T> sorted(queries, std::max<int64_t>(16, 4 * n / (1 + m)));
  const Forest<T> forest(points, std::max<int64_t>(16, 4 * m / (1 + n)));
  for_each_packet(sorted, 1 + 64 * n / (1 + n + m), [&](int64_t cloud, const Packet<T>& packet) {
    ThreeNearest<T> best;
    walk(forest.roots[cloud], packet, best);
    for (int64_t lane = 0; lane < packet.count; ++lane) {
      const int64_t row = cloud * n + packet.queries[lane].index;
      for (int s = 0; s < 3; ++s) {
        distances[3 * row + s] = best.distance[s][lane];
        indices[3 * row + s] = best.index[s][lane];
      }
    }
  });
}

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  at::Tensor distances = on_huge_pages(at::empty(queries.sizes(), queries.options()));
  at::Tensor indices = on_huge_pages(at::empty(queries.sizes(), queries.options().dtype(at::kInt)));
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    search(queries, points, distances.mutable_data_ptr<scalar_t>(),
           indices.mutable_data_ptr<int32_t>());
  });
  return {distances, indices};
}

TORCH_LIBRARY(kernels, m) {
  m.def("three_nn(Tensor queries, Tensor points) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("three_nn", three_nn);
}
