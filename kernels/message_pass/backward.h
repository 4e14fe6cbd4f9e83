// The forward's steps in the opposite order. Gradients travel against the messages, and are
// gathered just as they were, so no thread adds into another's rows and every run gives the same.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <tuple>

#include "forward.h"

template <typename T>
inline T through_relu(T grad, T value) {
  return value <= 0 ? 0 : grad;
}

template <typename T>
struct Backward {
  const Tiling<T>& tiling;
  const Tables<T> saved;
  const Rows<T> x, grad_out;
  const Rows<T> grad_x;  // Holds the gradient of table 0, until the last phase.
  const Weights<T> w_node, w_edge;
  const int64_t steps, features = tiling.features, *start = tiling.graph.start;
  const Tables<T> grads{tiling};
  // Each part adds up gradients of the weights of its own, so any thread may take any part.
  const int64_t parts_each =
      std::clamp<int64_t>(tiling.whole.rows() / (32 * features * tiling.threads), 1, 16);
  const int64_t parts = std::min<int64_t>(tiling.threads * parts_each, tiling.most_parts());
  const at::Tensor grad_w_node = at::zeros({parts, features, features}, w_node.memory.options());
  const at::Tensor grad_w_edge = at::zeros_like(grad_w_node);

  // The backward of input @ w.t() on the rows from `first` to `end`. The gradient of the input goes
  // to `result`, and that of w is added to this part's matrix in `grad_w`.
  void through(const Weights<T>& w, const at::Tensor& grad_w, const Tile<T>& tile, const T* input,
               Rows<T> grad, int64_t first, int64_t end, T* result) const {
    w.apply(grad, first, end, result);
    const Panels<T> left(
        tile.buffer(3), end - first, features, [=](int64_t k) { return grad(first + k); }, 1);
    const Panels<T> right(tile.buffer(4), end - first, features, Rows<const T>{input, features}, 1);
    T* total = grad_w.mutable_data_ptr<T>() + tile.part * features * features;
    multiply</*kAdd=*/true, kPanel<T>>(
        total, features, [=](int64_t f) { return left.column(f); }, right);
  }

  // From the gradient of what step t sent, finds that of what it received.
  void later_step(const Tile<T>& tile, int64_t t, Rows<T> grad_sent, Rows<T> grad_received) const {
    const Rows<T> messages = saved.sent(tile, t), grad{tile.buffer(0), features, tile.first_edge};
    if (t < steps) {
      through(w_edge, grad_w_edge, tile, messages(tile.first_edge), grad_sent, tile.first_edge,
              tile.end_edge, grad.table);
      grad_sent = grad;
    }
    for (int64_t i = tile.first_node; i < tile.end_node; ++i) {
      T* grad_own = grad_x(i);
      for (int64_t e = start[i]; e < start[i + 1]; ++e) {
        T *from = grad_sent.fetch(e), *message = messages(e), *to = grad(e);
        for_each_feature(
            features, [=](int64_t f) { grad_own[f] += to[f] = through_relu(from[f], message[f]); });
      }
      sum_of_others(
          start[i], start[i + 1], grad, [](T sum, int64_t) { return sum; }, grad_received);
    }
  }

  // Step 1, and then w_node @ x.
  void first_step(const Tile<T>& tile, Rows<T> grad_sent) const {
    const int64_t first = tile.first_node, end = tile.end_node, size = tile.nodes() * features;
    const Rows<T> grad{tile.buffer(0), features, first};
    const T* own = saved.table(tile, 0)(first);
    T *grad_messages = steps == 1 ? grad.table : tile.buffer(1), *result = grad_x(first);
    for (int64_t i = first; i < end; ++i) sum_of_all(start[i], start[i + 1], grad_sent, grad(i));
    if (steps > 1) {
      T* messages = tile.buffer(2);
      for_each_feature(size, [=](int64_t k) { messages[k] = relu(own[k]); });
      through(w_edge, grad_w_edge, tile, messages, grad, first, end, grad_messages);
    }
    for_each_feature(size, [=](int64_t k) {
      grad.table[k] = result[k] + through_relu(grad_messages[k], own[k]);
    });
    through(w_node, grad_w_node, tile, x(first), grad, first, end, result);
  }

  // Fills grad_x, and returns the gradients of w_node and w_edge.
  std::tuple<at::Tensor, at::Tensor> run() const {
    sweep(tiling, steps, parts, [&](const Tile<T>& tile, int64_t phase) {
      if (phase == 1) std::fill_n(grad_x(tile.first_node), tile.nodes() * features, 0);
      const Rows<T> grad_sent = phase == 1 ? grad_out : grads.arrived(tile, phase);
      if (phase == steps) return first_step(tile, grad_sent);
      later_step(tile, steps + 1 - phase, grad_sent, grads.sent(tile, phase + 1));
    });
    return {grad_w_node.sum(0), grad_w_edge.sum(0)};
  }
};
