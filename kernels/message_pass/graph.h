// An edge list in any order, sorted so that each node's edges lie together.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <vector>

#include "../common/counting_sort.h"
#include "../common/huge_pages.h"

// The arrays of a Graph, end to end. A self-loop is its own reverse; repeated and one-way edges
// are refused.
inline at::Tensor sort_edges(const at::Tensor& edges, int64_t nodes) {
  using Edge = std::array<int64_t, 2>;
  const int64_t count = edges.size(1);
  const at::Tensor arrays = on_huge_pages(at::empty({2 * count + nodes + 1}, at::kLong));
  const at::Tensor scratch = on_huge_pages(at::empty({2, count, 2}, at::kLong));
  int64_t *target = arrays.mutable_data_ptr<int64_t>(), *reverse = target + count;
  Edge *by_target = static_cast<Edge*>(scratch.mutable_data_ptr()), *sorted = by_target + count;

  const auto ends = edges.accessor<const int64_t, 2>();
  const auto node = [=](int end, int64_t e) {
    TORCH_CHECK_INDEX(0 <= ends[end][e] && ends[end][e] < nodes, "edges[", end, ", ", e, "] is ",
                      ends[end][e], ", but x has ", nodes, " rows");
    return ends[end][e];
  };
  counting_sort(
      count, nodes, [=](int64_t e) { return node(1, e); },
      [=](int64_t e, int64_t to) { by_target[to] = {node(0, e), ends[1][e]}; });
  const std::vector<int64_t> start = counting_sort(
      count, nodes, [=](int64_t e) { return by_target[e][0]; },
      [=](int64_t e, int64_t to) { sorted[to] = by_target[e]; });
  std::copy(start.begin(), start.end(), reverse + count);
  // Sorted by target once more, every edge would land where its reverse is now.
  counting_sort(
      count, nodes, [=](int64_t e) { return sorted[e][1]; },
      [=](int64_t e, int64_t to) { reverse[e] = to, target[e] = sorted[e][1]; });

  at::parallel_for(0, count, 4096, [=](int64_t begin, int64_t end) {
    for (int64_t e = begin; e < end; ++e) {
      const int64_t i = sorted[e][0], j = sorted[e][1];
      TORCH_CHECK_VALUE(e == 0 || sorted[e - 1][1] != j || sorted[e - 1][0] != i, "edges lists ", i,
                        " -> ", j, " twice");
      if (sorted[reverse[e]][0] == j && sorted[reverse[e]][1] == i) continue;
      // One missing edge shifts many others, so search before blaming this one.
      TORCH_CHECK_VALUE(std::binary_search(sorted, sorted + count, Edge{j, i}), "edges lists ", i,
                        " -> ", j, " but not ", j, " -> ", i);
    }
  });
  return arrays;
}

// Edges start[i] to start[i + 1] leave node i. Edge e goes to target[e]; reverse[e] comes back.
struct Graph {
  const at::Tensor arrays;
  const int64_t nodes, edges;
  const int64_t *target = arrays.const_data_ptr<int64_t>(), *reverse = target + edges,
                *start = reverse + edges;

  Graph(const at::Tensor& edge_list, int64_t nodes)
      : Graph(sort_edges(edge_list, nodes), nodes, edge_list.size(1)) {}
  Graph(const at::Tensor& arrays, int64_t nodes, int64_t edges)
      : arrays(arrays), nodes(nodes), edges(edges) {}

  // Whether arrays that came from outside can be followed without leaving any table.
  bool is_in_range() const {
    int64_t wrong = start[0] != 0 || start[nodes] != edges;
    for (int64_t i = 0; i < nodes; ++i) wrong += start[i] > start[i + 1];
    for (int64_t e = 0; e < edges; ++e) {
      wrong += (uint64_t(target[e]) >= uint64_t(nodes)) | (uint64_t(reverse[e]) >= uint64_t(edges));
    }
    return wrong == 0;
  }

  at::Tensor targets() const { return arrays.narrow(0, 0, edges); }
  at::Tensor reverses() const { return arrays.narrow(0, edges, edges); }
  at::Tensor sources() const { return targets().index_select(0, reverses()); }
};
