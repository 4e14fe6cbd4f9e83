// Stage 4, a backward: the forward is cut into simple pieces, and the backward applies the
// transpose of each piece in the opposite order. Matrix products are left to torch.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <vector>

#include "checks.h"
#include "graph.h"

// Row e of the result is the sum of the rows of the other edges at e's node: those before it,
// then those after it. If e is another's other, that one is e's, so this is its own transpose.
at::Tensor sum_of_others(const Graph& graph, const at::Tensor& rows) {
  at::Tensor result = at::empty(rows.sizes(), rows.options());
  AT_DISPATCH_FLOATING_TYPES(rows.scalar_type(), "sum_of_others", [&] {
    const auto in = rows.accessor<const scalar_t, 2>();
    auto out = result.accessor<scalar_t, 2>();
    at::parallel_for(0, graph.nodes, 256, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        for (int64_t f = 0; f < in.size(1); ++f) {
          scalar_t before = 0, after = 0;
          for (int64_t e = graph.start[i]; e < graph.start[i + 1]; ++e) {
            out[e][f] = before;
            before += in[e][f];
          }
          for (int64_t e = graph.start[i + 1] - 1; e >= graph.start[i]; --e) {
            out[e][f] += after;
            after += in[e][f];
          }
        }
      }
    });
  });
  return result;
}

// relu(m_t) for t from 0 to steps, a row for each edge.
std::vector<at::Tensor> all_messages(const Graph& graph, const at::Tensor& x,
                                     const at::Tensor& w_node, const at::Tensor& w_edge,
                                     int64_t steps) {
  const at::Tensor own = x.mm(w_node.t()).index_select(0, graph.sources());
  std::vector<at::Tensor> messages = {at::zeros_like(own)};
  for (int64_t t = 1; t <= steps; ++t) {
    const at::Tensor arrived = messages[t - 1].index_select(0, graph.reverses());
    messages.push_back(at::relu(own + sum_of_others(graph, arrived.mm(w_edge.t()))));
  }
  return messages;
}

at::Tensor message_pass(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                        const at::Tensor& w_edge, int64_t steps) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  const Graph graph(edges, x.size(0));
  const at::Tensor last = all_messages(graph, x, w_node, w_edge, steps).back();
  return x.new_zeros(x.sizes()).index_add_(0, graph.targets(), last);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> message_pass_backward(
    const at::Tensor& grad, const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
    const at::Tensor& w_edge, int64_t steps) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  check_like_x(grad, "grad", x.sizes(), x);
  const Graph graph(edges, x.size(0));
  // Computing the messages again costs time, and saves keeping them between the two passes.
  const std::vector<at::Tensor> messages = all_messages(graph, x, w_node, w_edge, steps);

  at::Tensor grad_own = x.new_zeros(x.sizes()), grad_w_edge = x.new_zeros(w_edge.sizes());
  at::Tensor grad_message = grad.index_select(0, graph.targets());  // grad may have any strides
  for (int64_t t = steps; t >= 1; --t) {
    grad_message.masked_fill_(messages[t] <= 0, 0);
    grad_own.index_add_(0, graph.sources(), grad_message);
    const at::Tensor grad_product =
        sum_of_others(graph, grad_message).index_select(0, graph.reverses());
    grad_w_edge.addmm_(grad_product.t(), messages[t - 1]);
    grad_message = grad_product.mm(w_edge);
  }
  return {grad_own.mm(w_node), grad_own.t().mm(x), grad_w_edge};
}

TORCH_LIBRARY(kernels, m) {
  m.def("message_pass(Tensor x, Tensor edges, Tensor w_node, Tensor w_edge, int steps) -> Tensor");
  m.def(
      "message_pass_backward(Tensor grad, Tensor x, Tensor edges, Tensor w_node, Tensor w_edge,"
      " int steps) -> (Tensor, Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("message_pass", message_pass);
  m.impl("message_pass_backward", message_pass_backward);
}
