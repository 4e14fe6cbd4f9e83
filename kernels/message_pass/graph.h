// A graph whose edges are in order, so that each node's lie together.
#pragma once

#include <ATen/ATen.h>

#include "sort_edges.h"

// Edges start[i] to start[i + 1] leave node i, in order of target[e]. Edge reverse[e] comes back.
struct Graph {
  const at::Tensor arrays;
  const int64_t nodes, edges;
  const int64_t *target = arrays.const_data_ptr<int64_t>(), *reverse = target + edges,
                *start = reverse + edges;

  Graph(const at::Tensor& edge_list, int64_t nodes)
      : Graph(sort_edges(edge_list, nodes), nodes, edge_list.size(1)) {}
  Graph(const at::Tensor& arrays, int64_t nodes, int64_t edges)
      : arrays(arrays), nodes(nodes), edges(edges) {}

  at::Tensor targets() const { return arrays.narrow(0, 0, edges); }
  at::Tensor reverses() const { return arrays.narrow(0, edges, edges); }
  at::Tensor sources() const { return targets().index_select(0, reverses()); }
};
