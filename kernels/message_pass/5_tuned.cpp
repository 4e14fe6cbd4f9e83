// Stage 5, tuned: the pieces of stage 4, fused a tile at a time (forward.h, backward.h).
// For training, the forward hands over its sorted graph and its tables, so nothing is done twice.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <algorithm>
#include <tuple>

#include "../common/huge_pages.h"
#include "backward.h"
#include "checks.h"
#include "forward.h"
#include "graph.h"

using Three = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

template <typename T>
Rows<T> rows_of(const at::Tensor& dense) {
  return {const_cast<T*>(dense.const_data_ptr<T>()), dense.size(1)};
}

// The tables go into `saved`, if there is one.
at::Tensor forward(const Graph& graph, const at::Tensor& x, const at::Tensor& w_node,
                   const at::Tensor& w_edge, int64_t steps, const at::Tensor& saved) {
  if (steps == 0 || x.numel() == 0) return x.new_zeros(x.sizes());
  const at::Tensor dense = x.contiguous(), out = on_huge_pages(x.new_empty(x.sizes()));
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass", [&] {
    using T = scalar_t;
    const Tiling<T> tiling(graph, x.size(1));
    const Tables<T> tables{tiling, saved};
    const Weights<T> node(w_node.t()), edge(w_edge.t());
    Forward<T>{tiling, tables, rows_of<T>(dense), rows_of<T>(out), node, edge, steps}.run();
  });
  return out;
}

at::Tensor message_pass(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                        const at::Tensor& w_edge, int64_t steps) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  return forward(Graph(edges, x.size(0)), x, w_node, w_edge, steps, {});
}

Three message_pass_saving(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                          const at::Tensor& w_edge, int64_t steps) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  const Graph graph(edges, x.size(0));
  const int64_t rows = 2 * graph.nodes + std::max<int64_t>(steps - 1, 0) * graph.edges;
  const at::Tensor saved = on_huge_pages(x.new_empty({rows, x.size(1)}));
  if (steps == 0) saved.zero_();
  return {forward(graph, x, w_node, w_edge, steps, saved), graph.arrays, saved};
}

// The backward is handed its graph, and must be able to follow it without leaving any table.
void check_graph(bool safe) {
  TORCH_CHECK_VALUE(safe, "graph must be the one that message_pass_saving returned");
}

bool leads_within(const Graph& graph, const Span& tile, const Span& bounds) {
  int64_t outside = 0;
  for (int64_t e = tile.first_edge; e < tile.end_edge; ++e) {
    outside |= (graph.target[e] < bounds.first_node) | (graph.target[e] >= bounds.end_node) |
               (graph.reverse[e] < bounds.first_edge) | (graph.reverse[e] >= bounds.end_edge);
  }
  return !outside;
}

Three message_pass_backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& arrays,
                            const at::Tensor& saved, const at::Tensor& w_node,
                            const at::Tensor& w_edge, int64_t steps) {
  const int64_t edges = check_message_pass_backward(grad, x, arrays, saved, w_node, w_edge, steps);
  const Graph graph(arrays.contiguous(), x.size(0), edges);
  check_graph(graph.start[0] == 0 && graph.start[graph.nodes] == edges &&
              std::is_sorted(graph.start, graph.start + graph.nodes + 1));
  if (steps == 0 || x.numel() == 0) {
    return {x.new_zeros(x.sizes()), x.new_zeros(w_node.sizes()), x.new_zeros(w_edge.sizes())};
  }
  const at::Tensor dense = x.contiguous(), dense_grad = grad.contiguous();
  const at::Tensor grad_x = on_huge_pages(x.new_empty(x.sizes()));
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass_backward", [&] {
    using T = scalar_t;
    const Tiling<T> tiling(graph, x.size(1));
    for (const Span& tile : tiling.tiles) {
      check_graph(leads_within(graph, tile, tiling.closed ? tile : tiling.whole));
    }
    const Tables<T> tables{tiling, saved.contiguous()};
    const Weights<T> node(w_node), edge(w_edge);
    const Rows<T> in = rows_of<T>(dense), result = rows_of<T>(grad_x);
    Rows<T> grad_out = rows_of<T>(dense_grad);
    grad_out.index = graph.target, grad_out.prefetch_end = edges;
    const auto [grad_w_node, grad_w_edge] =
        Backward<T>{tiling, tables, in, grad_out, result, node, edge, steps}.run();
    return Three(grad_x, grad_w_node, grad_w_edge);
  });
}

TORCH_LIBRARY(kernels, m) {
  m.def("message_pass(Tensor x, Tensor edges, Tensor w_node, Tensor w_edge, int steps) -> Tensor");
  m.def(
      "message_pass_saving(Tensor x, Tensor edges, Tensor w_node, Tensor w_edge, int steps)"
      " -> (Tensor, Tensor, Tensor)");
  m.def(
      "message_pass_backward(Tensor grad, Tensor x, Tensor graph, Tensor saved, Tensor w_node,"
      " Tensor w_edge, int steps) -> (Tensor, Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("message_pass", message_pass);
  m.impl("message_pass_saving", message_pass_saving);
  m.impl("message_pass_backward", message_pass_backward);
}
