// Stage 4, a better algorithm: the same lanes of queries, but they meet only the points in nearby
// boxes of a k-d tree. A second tree sorts the queries, so that those in a vector lie together.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <algorithm>
#include <span>

#include "../common/kd_tree.h"
#include "../common/packet.h"
#include "best_three.h"
#include "checks.h"

// The best three so far, for each query of a packet.
template <typename T>
struct ThreeNearest {
  Vector<T> distance[3] = {splat(kFar<T>), splat(kFar<T>), splat(kFar<T>)};
  Vector<Index<T>> index[3] = {};

  Vector<T> reach(const Box<T>&, const Packet<T>&) const { return distance[2]; }

  // As in stage 3, but boxes do not come in index order, so a tie has to compare indices.
  void scan(const Box<T>& leaf, const Packet<T>& packet) {
    Vector<T> d0 = distance[0], d1 = distance[1], d2 = distance[2];
    Vector<Index<T>> j0 = index[0], j1 = index[1], j2 = index[2];
    for (const Point<T>& point : std::span(leaf.points, leaf.count)) {
      const Vector<T> d = packet.distance(point);
      const Vector<Index<T>> j = splat(point.index);
      const Mask<T> first = beats(d, j, d0, j0), second = beats(d, j, d1, j1),
                    third = beats(d, j, d2, j2);
      j2 = second ? j1 : third ? j : j2;
      j1 = first ? j0 : second ? j : j1;
      j0 = first ? j : j0;
      d2 = larger(d1, smaller(d, d2));
      d1 = larger(d0, smaller(d, d1));
      d0 = smaller(d, d0);
    }
    *this = {{d0, d1, d2}, {j0, j1, j2}};
  }
};

template <typename T>
void search(const at::Tensor& queries, const at::Tensor& points, T* distances, int32_t* indices) {
  const int64_t n = queries.size(1), m = points.size(1);
  // A cut pays only if enough of the other side will pass by. With no cuts, this is brute force.
  const Forest<T> sorted(queries, std::max<int64_t>(16, 4 * n / (1 + m)));
  const Forest<T> forest(points, std::max<int64_t>(16, 4 * m / (1 + n)));
  const int64_t grain = 1 + 64 * n / (1 + n + m);  // Sparse queries have more to scan.
  for_each_packet(sorted, grain, [&](int64_t cloud, const Packet<T>& packet) {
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

// Stage 1's loop. A few queries are through a cloud before a tree has even copied it.
template <typename T>
void search_for_few(at::TensorAccessor<const T, 3> queries, at::TensorAccessor<const T, 3> points,
                    const at::Tensor& distances, const at::Tensor& indices) {
  const int64_t n = queries.size(1), m = points.size(1);
  share_out(queries.size(0) * n, 1 + 8192 / (1 + m), [&](int64_t row) {
    const auto query = queries[row / n][row % n];
    const auto cloud = points[row / n];
    const T x = query[0], y = query[1], z = query[2];
    BestThree<T> best;
    for (int64_t j = 0; j < m; ++j) {
      const T dx = cloud[j][0] - x, dy = cloud[j][1] - y, dz = cloud[j][2] - z;
      best.offer(dx * dx + dy * dy + dz * dz, j);
    }
    best.store(distances, indices, row);
  });
}

std::tuple<at::Tensor, at::Tensor> three_nn(const at::Tensor& queries, const at::Tensor& points) {
  check_three_nn(queries, points);
  at::Tensor distances = on_huge_pages(at::empty(queries.sizes(), queries.options()));
  at::Tensor indices = on_huge_pages(at::empty(queries.sizes(), queries.options().dtype(at::kInt)));
  AT_DISPATCH_FLOATING_TYPES(queries.scalar_type(), "three_nn", [&] {
    if (queries.size(1) <= (points.size(1) >= 1024 ? 4 : 1)) {
      return search_for_few(queries.accessor<const scalar_t, 3>(),
                            points.accessor<const scalar_t, 3>(), distances, indices);
    }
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
