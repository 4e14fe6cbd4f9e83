// The arguments of message_pass, checked the same way by every stage.
// What `edges` contains is checked as it is sorted, in graph.h.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>

#include "../common/checks.h"

inline void check_like_x(const at::Tensor& tensor, const char* name, at::IntArrayRef shape,
                         const at::Tensor& x) {
  check_shape(tensor, name, shape);
  check_like(tensor, name, x, "x");
}

inline void check_model(const at::Tensor& x, const at::Tensor& w_node, const at::Tensor& w_edge,
                        int64_t steps) {
  TORCH_CHECK_VALUE(x.dim() == 2, "x must have shape [N, F], got ", x.sizes());
  check_floating(x, "x");
  check_like_x(w_node, "w_node", {x.size(1), x.size(1)}, x);
  check_like_x(w_edge, "w_edge", {x.size(1), x.size(1)}, x);
  TORCH_CHECK_VALUE(steps >= 0, "steps must be zero or more, got ", steps);
}

inline void check_message_pass(const at::Tensor& x, const at::Tensor& edges,
                               const at::Tensor& w_node, const at::Tensor& w_edge, int64_t steps) {
  check_model(x, w_node, w_edge, steps);
  TORCH_CHECK_VALUE(edges.dim() == 2 && edges.size(0) == 2, "edges must have shape [2, E], got ",
                    edges.sizes());
  TORCH_CHECK_TYPE(edges.scalar_type() == at::kLong, "edges must be int64, got ",
                   edges.scalar_type());
  TORCH_CHECK(edges.device() == x.device(), "edges must be on the device of x, ", x.device(),
              ", got ", edges.device());
}

// `graph` and `saved` are what message_pass_saving returned. Returns the number of edges.
inline int64_t check_message_pass_backward(const at::Tensor& grad, const at::Tensor& x,
                                           const at::Tensor& graph, const at::Tensor& saved,
                                           const at::Tensor& w_node, const at::Tensor& w_edge,
                                           int64_t steps) {
  check_model(x, w_node, w_edge, steps);
  check_like_x(grad, "grad", x.sizes(), x);
  const int64_t nodes = x.size(0), edges = std::max<int64_t>(graph.numel() - nodes - 1, 0) / 2;
  check_shape(graph, "graph", {2 * edges + nodes + 1});
  TORCH_CHECK_TYPE(graph.scalar_type() == at::kLong && graph.device() == x.device(),
                   "graph must be int64, on the device of x");
  check_like_x(saved, "saved", {2 * nodes + std::max<int64_t>(steps - 1, 0) * edges, x.size(1)}, x);
  return edges;
}
