// The forward's sweeps in the opposite order. Gradients travel against the messages, and are
// gathered just as they were, so no thread adds into another's rows and every run gives the same.
#pragma once

#include <ATen/ATen.h>

#include <tuple>

#include "../common/huge_pages.h"
#include "forward.h"

template <typename T>
inline T through_relu(T grad, T value) {
  return value <= 0 ? 0 : grad;
}

template <typename T>
struct Backward {
  Tiling<T> tiling;
  const Tables<T> tables;
  const at::Tensor x, w_node, w_edge;
  const int64_t steps, features = x.size(1);
  // Holds the gradient of table 0 until the last sweep turns it into that of x.
  const at::Tensor grad_x = on_huge_pages(at::empty(x.sizes(), x.options())).zero_();
  const at::Tensor grad_w_node = x.new_zeros({tiling.parts, features, features});
  const at::Tensor grad_w_edge = at::zeros_like(grad_w_node);

  // From the gradient of what step t sent, finds that of what it received.
  void edge_step(const Tile<T>& tile, int64_t t, Arrivals<T> grad_sent, T* grad_received) const {
    T *messages = tables[t] + tile.first_edge * features, *grad = tile.scratch[0];
    for (int64_t k = 0; k < tile.edges; ++k) {
      grad_sent.prefetch(tile.first_edge + k);
      for_each_feature(features, [to = grad + k * features, from = grad_sent(tile.first_edge + k)](
                                     int64_t f) { to[f] = from[f]; });
    }
    if (t < steps) {
      compute_messages(tiling, tile, tables, t, messages = tile.scratch[1]);
      grad = through_weights(tile, grad, messages, tile.edges);
    }
    for_each_feature(tile.edges * features,
                     [=](int64_t k) { grad[k] = through_relu(grad[k], messages[k]); });
    for (int64_t i = tile.first_node; i < tile.first_node + tile.nodes; ++i) {
      const int64_t first = tiling.graph.start[i], degree = tiling.graph.start[i + 1] - first;
      if (degree == 0) continue;
      const T* rows = grad + (first - tile.first_edge) * features;
      T *others = grad_received + first * features,
        *own = static_cast<T*>(grad_x.mutable_data_ptr()) + i * features;
      sum_of_others(
          degree, features, [=, this](int64_t k) { return rows + k * features; },
          [](T sum, int64_t) { return sum; }, others);
      for_each_feature(features, [=](int64_t f) { own[f] += rows[f] + others[f]; });
    }
  }

  // Step 1, and then w_node @ x.
  void node_step(const Tile<T>& tile, Arrivals<T> grad_sent) const {
    const int64_t offset = tile.first_node * features, size = tile.nodes * features;
    const T* own = tables[0] + offset;
    T *grad = tile.scratch[0], *messages = tile.scratch[1],
      *result = grad_x.mutable_data_ptr<T>() + offset;
    tiling.receive(tile, grad_sent, grad);
    if (steps > 1) {
      for_each_feature(size, [=](int64_t k) { messages[k] = relu(own[k]); });
      grad = through_weights(tile, grad, messages, tile.nodes);
    }
    for_each_feature(size, [=](int64_t k) { grad[k] = result[k] + through_relu(grad[k], own[k]); });
    tiling.add_outer_products(grad_w_node, tile.part, grad, x.const_data_ptr<T>() + offset,
                              tile.nodes);
    tiling.product(result, grad, tile.nodes, w_node);
  }

  // The backward of w_edge @ messages. Returns the gradient of the messages.
  T* through_weights(const Tile<T>& tile, const T* grad, const T* messages, int64_t count) const {
    tiling.add_outer_products(grad_w_edge, tile.part, grad, messages, count);
    tiling.product(tile.scratch[2], grad, count, w_edge);
    return tile.scratch[2];
  }

  std::tuple<at::Tensor, at::Tensor, at::Tensor> run(const at::Tensor& grad_out) {
    const at::Tensor turns =
        on_huge_pages(x.new_empty({std::min<int64_t>(steps - 1, 2), tables.edge_size}));
    Arrivals<T> grad_sent = tiling.arrivals(grad_out.const_data_ptr<T>(), true);
    for (int64_t t = steps; t > 1; --t) {
      T* grad_received = turns.mutable_data_ptr<T>() + t % 2 * tables.edge_size;
      tiling.for_each([&](const Tile<T>& tile) { edge_step(tile, t, grad_sent, grad_received); });
      grad_sent = tiling.arrivals(grad_received, false);
    }
    tiling.for_each([&](const Tile<T>& tile) { node_step(tile, grad_sent); });
    return {grad_x, grad_w_node.sum(0), grad_w_edge.sum(0)};
  }
};
