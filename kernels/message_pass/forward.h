// One sweep over memory for each step: a tile is gathered, summed, rectified and multiplied while
// it is in cache. In step 1 all of a node's messages are equal, so that step has a row per node.
#pragma once

#include <ATen/ATen.h>

#include "graph.h"
#include "rows.h"
#include "tiles.h"

template <typename T>
inline T relu(T value) {
  return value < 0 ? 0 : value;  // In this order NaN survives, as it does in torch.
}

// Table 0 is w_node @ x. Table t is what step t sends: w_edge @ relu(message), or relu(message)
// itself from the last step. With fewer `edge_tables` than steps need, they take turns.
template <typename T>
struct Tables {
  T* data;
  int64_t node_size, edge_size, edge_tables;

  T* operator[](int64_t t) const {
    return data + (t < 2 ? t * node_size : 2 * node_size + (t - 2) % edge_tables * edge_size);
  }
};

// Writes relu(message) of step t, from step 2 on, for each of the tile's edges.
template <typename T>
void compute_messages(const Tiling<T>& tiling, const Tile<T>& tile, Tables<T> tables, int64_t t,
                      T* messages) {
  const int64_t features = tiling.features, *start = tiling.graph.start;
  const Arrivals<T> arrived = tiling.arrivals(tables[t - 1], t == 2);
  for (int64_t i = tile.first_node; i < tile.first_node + tile.nodes; ++i) {
    const int64_t first = start[i], degree = start[i + 1] - first;
    for (int64_t e = first; e < first + degree; ++e) arrived.prefetch(e);
    sum_of_others(
        degree, features, [=](int64_t k) { return arrived(first + k); },
        [own = tables[0] + i * features](T others, int64_t f) { return relu(own[f] + others); },
        messages + (first - tile.first_edge) * features);
  }
}

template <typename T>
void forward(const Graph& graph, const at::Tensor& x, const at::Tensor& w_node,
             const at::Tensor& w_edge, int64_t steps, Tables<T> tables, T* out) {
  const int64_t features = x.size(1);
  const at::Tensor node_weights = w_node.t().contiguous(), edge_weights = w_edge.t().contiguous();
  Tiling<T> tiling{graph, features};
  tiling.for_each([&](const Tile<T>& tile) {
    const int64_t offset = tile.first_node * features;
    T *own = tables[0] + offset, *sent = tables[1] + offset;
    T* messages = steps == 1 ? sent : tile.scratch[0];
    tiling.product(own, x.const_data_ptr<T>() + offset, tile.nodes, node_weights);
    for_each_feature(tile.nodes * features, [=](int64_t k) { messages[k] = relu(own[k]); });
    if (steps > 1) tiling.product(sent, messages, tile.nodes, edge_weights);
  });
  for (int64_t t = 2; t <= steps; ++t) {
    tiling.for_each([&](const Tile<T>& tile) {
      T* sent = tables[t] + tile.first_edge * features;
      T* messages = t == steps ? sent : tile.scratch[0];
      compute_messages(tiling, tile, tables, t, messages);
      if (t < steps) tiling.product(sent, messages, tile.edges, edge_weights);
    });
  }
  tiling.for_each([&](const Tile<T>& tile) {
    tiling.receive(tile, tiling.arrivals(tables[steps], steps == 1),
                   out + tile.first_node * features);
  });
}
