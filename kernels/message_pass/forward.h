// A tile is gathered, multiplied, summed and rectified while it is in cache.
#pragma once

#include <ATen/ATen.h>

#include "multiply.h"
#include "rows.h"
#include "tables.h"
#include "tiles.h"

template <typename T>
inline T relu(T value) {
  return value < 0 ? 0 : value;  // In this order NaN survives, as it does in torch.
}

template <typename T>
struct Forward {
  const Tiling<T>& tiling;
  const Tables<T> tables;
  const Rows<T> x, out;
  const Weights<T> w_node, w_edge;
  const int64_t steps, features = tiling.features, *start = tiling.graph.start;

  // Table 0 is w_node @ x. Table 1 is what step 1 sends, already multiplied for step 2.
  void first_step(const Tile<T>& tile) const {
    T *own = tables.table(tile, 0)(tile.first_node), *sent = tables.table(tile, 1)(tile.first_node);
    T* messages = steps == 1 ? sent : tile.buffer(0);
    w_node.apply(x, tile.first_node, tile.end_node, own);
    for_each_feature(tile.nodes() * features, [=](int64_t k) { messages[k] = relu(own[k]); });
    if (steps > 1) w_edge.apply({messages, features}, 0, tile.nodes(), sent);
  }

  void later_step(const Tile<T>& tile, int64_t t) const {
    const Rows<T> own = tables.table(tile, 0), sent = tables.sent(tile, t);
    Rows<T> arrived = tables.arrived(tile, t - 1);
    if (t > 2) {
      w_edge.apply(arrived, tile.first_edge, tile.end_edge, tile.buffer(0));
      arrived = {tile.buffer(0), features, tile.first_edge};
    }
    for (int64_t i = tile.first_node; i < tile.end_node; ++i) {
      const auto finish = [row = own(i)](T others, int64_t f) { return relu(row[f] + others); };
      sum_of_others(start[i], start[i + 1], arrived, finish, sent);
    }
  }

  void receive(const Tile<T>& tile) const {
    const Rows<T> arrived = tables.arrived(tile, steps);
    for (int64_t i = tile.first_node; i < tile.end_node; ++i) {
      sum_of_all(start[i], start[i + 1], arrived, out(i));
    }
  }

  void run() const {
    sweep(tiling, steps + 1, tiling.most_parts(), [&](const Tile<T>& tile, int64_t t) {
      t == 1 ? first_step(tile) : t <= steps ? later_step(tile, t) : receive(tile);
    });
  }
};
