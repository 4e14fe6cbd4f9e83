// Stage 1, as the question had it: a dense adjacency matrix, item(), and tiny tensor operations.
// Each operation is far below PyTorch's threshold for threads, so all of it runs on one core.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "checks.h"
#include "graph.h"

at::Tensor dense_message_pass(const at::Tensor& x, const at::Tensor& adjacency,
                              const at::Tensor& w_node, const at::Tensor& w_edge, int64_t steps) {
  check_model(x, w_node, w_edge, steps);
  const int64_t nodes = x.size(0);
  check_like_x(adjacency, "adjacency", {nodes, nodes}, x);
  TORCH_CHECK_VALUE(adjacency.equal(adjacency.t()), "adjacency must be symmetric");
  const auto linked = [&](int64_t i, int64_t j) { return adjacency[i][j].item<double>() != 0; };

  at::Tensor messages = at::zeros({nodes, nodes, x.size(1)}, x.options());
  for (int64_t step = 0; step < steps; ++step) {
    at::Tensor next = at::zeros_like(messages);
    for (int64_t i = 0; i < nodes; ++i) {
      for (int64_t j = 0; j < nodes; ++j) {
        if (!linked(i, j)) continue;
        at::Tensor message = at::mv(w_node, x[i]);
        for (int64_t k = 0; k < nodes; ++k) {
          if (k != j && linked(k, i)) message += at::mv(w_edge, at::relu(messages[k][i]));
        }
        next[i][j] = message;
      }
    }
    messages = next;
  }
  return at::relu(messages).sum(0);
}

constexpr int64_t kMostNodes = 256;  // Every step reads the whole matrix, an item() at a time.

// The same loops behind the signature of the later stages.
at::Tensor message_pass(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                        const at::Tensor& w_edge, int64_t steps) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  TORCH_CHECK_VALUE(x.size(0) <= kMostNodes, "x may have at most ", kMostNodes,
                    " rows in this stage, got ", x.size(0));
  const Graph graph(edges, x.size(0));
  at::Tensor adjacency = at::zeros({x.size(0), x.size(0)}, x.options());
  for (int64_t i = 0; i < x.size(0); ++i) {
    for (int64_t e = graph.start[i]; e < graph.start[i + 1]; ++e) adjacency[i][graph.target[e]] = 1;
  }
  return dense_message_pass(x, adjacency, w_node, w_edge, steps);
}

TORCH_LIBRARY(kernels, m) {
  m.def(
      "dense_message_pass(Tensor x, Tensor adjacency, Tensor w_node, Tensor w_edge, int steps)"
      " -> Tensor");
  m.def("message_pass(Tensor x, Tensor edges, Tensor w_node, Tensor w_edge, int steps) -> Tensor");
}
TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("dense_message_pass", dense_message_pass);
  m.impl("message_pass", message_pass);
}
