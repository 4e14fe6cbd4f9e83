// Stage 2, an edge list: visit only the edges that exist, with plain loops. Still one core.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <algorithm>
#include <vector>

#include "checks.h"
#include "graph.h"

template <typename T>
using Matrix = at::TensorAccessor<const T, 2>;

// Fills the rows of `next` for the edges that leave node i. Rows hold relu(message).
template <typename T>
void send(const Graph& graph, int64_t i, Matrix<T> x, Matrix<T> w_node, Matrix<T> w_edge,
          const T* previous, T* next) {
  const int64_t features = x.size(1);
  std::vector<T> others(features);
  for (int64_t e = graph.start[i]; e < graph.start[i + 1]; ++e) {
    std::fill(others.begin(), others.end(), 0);
    for (int64_t other = graph.start[i]; other < graph.start[i + 1]; ++other) {
      if (other == e) continue;
      const T* arrived = previous + graph.reverse[other] * features;
      for (int64_t f = 0; f < features; ++f) others[f] += arrived[f];
    }
    for (int64_t f = 0; f < features; ++f) {
      T message = 0;
      for (int64_t g = 0; g < features; ++g) {
        message += w_node[f][g] * x[i][g] + w_edge[f][g] * others[g];
      }
      next[e * features + f] = message < 0 ? 0 : message;
    }
  }
}

// Adds up the messages that arrive at node i.
template <typename T>
void receive(const Graph& graph, int64_t i, const T* messages, int64_t features, T* out) {
  for (int64_t e = graph.start[i]; e < graph.start[i + 1]; ++e) {
    const T* arrived = messages + graph.reverse[e] * features;
    for (int64_t f = 0; f < features; ++f) out[i * features + f] += arrived[f];
  }
}

at::Tensor message_pass(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                        const at::Tensor& w_edge, int64_t steps) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  const int64_t nodes = x.size(0), features = x.size(1);
  const Graph graph(edges, nodes);
  at::Tensor out = at::zeros({nodes, features}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass", [&] {
    using T = scalar_t;
    std::vector<T> messages(edges.size(1) * features), next(messages.size());
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t i = 0; i < nodes; ++i) {
        send<T>(graph, i, x.accessor<const T, 2>(), w_node.accessor<const T, 2>(),
                w_edge.accessor<const T, 2>(), messages.data(), next.data());
      }
      messages.swap(next);
    }
    for (int64_t i = 0; i < nodes; ++i) {
      receive<T>(graph, i, messages.data(), features, out.mutable_data_ptr<T>());
    }
  });
  return out;
}

TORCH_LIBRARY(kernels, m) {
  m.def("message_pass(Tensor x, Tensor edges, Tensor w_node, Tensor w_edge, int steps) -> Tensor");
}
TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("message_pass", message_pass);
}
