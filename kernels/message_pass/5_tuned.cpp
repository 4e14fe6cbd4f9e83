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
Tables<T> tables_in(const at::Tensor& saved, const Graph& graph, int64_t edge_tables) {
  return {const_cast<T*>(saved.const_data_ptr<T>()), graph.nodes * saved.size(1),
          graph.edges * saved.size(1), edge_tables};
}

Three run(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
          const at::Tensor& w_edge, int64_t steps, int64_t most_edge_tables) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  const Graph graph(edges, x.size(0));
  const int64_t edge_tables = std::clamp<int64_t>(steps - 1, 0, most_edge_tables);
  const at::Tensor out = on_huge_pages(x.new_empty(x.sizes()));
  const at::Tensor saved =
      on_huge_pages(x.new_empty({2 * graph.nodes + edge_tables * graph.edges, x.size(1)}));
  if (steps == 0 || x.numel() == 0) return {out.zero_(), graph.arrays, saved.zero_()};
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass", [&] {
    forward(graph, x.contiguous(), w_node, w_edge, steps,
            tables_in<scalar_t>(saved, graph, edge_tables), out.mutable_data_ptr<scalar_t>());
  });
  return {out, graph.arrays, saved};
}

at::Tensor message_pass(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                        const at::Tensor& w_edge, int64_t steps) {
  return std::get<0>(run(x, edges, w_node, w_edge, steps, 2));
}

Three message_pass_saving(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                          const at::Tensor& w_edge, int64_t steps) {
  return run(x, edges, w_node, w_edge, steps, std::max<int64_t>(steps, 0));
}

Three message_pass_backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& arrays,
                            const at::Tensor& saved, const at::Tensor& w_node,
                            const at::Tensor& w_edge, int64_t steps) {
  const int64_t edges = check_message_pass_backward(grad, x, arrays, saved, w_node, w_edge, steps);
  const Graph graph(arrays.contiguous(), x.size(0), edges);
  TORCH_CHECK_VALUE(graph.is_in_range(), "graph must be the one that message_pass_saving returned");
  if (steps == 0 || x.numel() == 0) {
    return {x.new_zeros(x.sizes()), x.new_zeros(w_node.sizes()), x.new_zeros(w_edge.sizes())};
  }
  const at::Tensor tables = saved.contiguous();
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass_backward", [&] {
    return Backward<scalar_t>{{graph, x.size(1)},  tables_in<scalar_t>(tables, graph, steps),
                              x.contiguous(),      w_node.contiguous(),
                              w_edge.contiguous(), steps}
        .run(grad.contiguous());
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
