// Stage 6, CUDA: a thread for each feature of each node, so that a warp moves whole rows and no
// sum needs an atomic. Each step is one such kernel and one matrix product, which is left to torch.
#include <torch/library.h>

#include <algorithm>
#include <tuple>

#include "checks.h"
#include "graph.cuh"

using Three = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

// A value for each edge: row index[e] of a table, or without an index, row e.
template <typename T>
struct EdgeRows {
  T* table;
  const int64_t* index;
  int64_t features;

  EdgeRows(const at::Tensor& rows, const int64_t* index = nullptr)
      : table(const_cast<T*>(rows.const_data_ptr<T>())), index(index), features(rows.size(1)) {}
  __device__ T& operator()(int64_t e, int64_t f) const {
    return table[(index ? index[e] : e) * features + f];
  }
};

// The feature that this thread looks after, and its node's edges.
struct Share {
  int64_t element, f, first = 0, end = 0;
  bool exists;

  __device__ Share(const DeviceGraph& graph, int64_t features)
      : element(thread_in_grid()), f(element % features), exists(element < graph.nodes * features) {
    if (exists) first = graph.start[element / features], end = graph.start[element / features + 1];
  }
};

// Gives each edge finish(the sum of the node's other edges), and returns the sum of them all.
// Those before, then those after: taking an edge's own value from the total would cancel.
template <typename T, typename Value, typename Finish>
__device__ T sum_others(const Share& own, Value value, Finish finish, EdgeRows<T> out) {
  T before = 0, after = 0;
  for (int64_t e = own.first; e < own.end; ++e) {
    const T term = value(e);
    out(e, own.f) = before;
    before += term;
  }
  for (int64_t e = own.end - 1; e >= own.first; --e) {
    const T term = value(e);
    out(e, own.f) = finish(out(e, own.f) + after);
    after += term;
  }
  return before;
}

template <typename T>
__global__ void send(DeviceGraph graph, EdgeRows<T> arrived, const T* base, EdgeRows<T> messages) {
  const Share own(graph, arrived.features);
  if (!own.exists) return;
  const T offset = base[own.element];
  // In this order NaN survives, as it does in torch.
  const auto relu = [=](T others) { return offset + others < 0 ? 0 : offset + others; };
  sum_others(own, [&](int64_t e) { return arrived(e, own.f); }, relu, messages);
}

// The transpose of send.
template <typename T>
__global__ void send_back(DeviceGraph graph, EdgeRows<T> grad, EdgeRows<T> messages, T* grad_base,
                          EdgeRows<T> grad_arrived) {
  const Share own(graph, grad.features);
  if (!own.exists) return;
  const auto through_relu = [&](int64_t e) { return messages(e, own.f) <= 0 ? 0 : grad(e, own.f); };
  grad_base[own.element] += sum_others(own, through_relu, [](T sum) { return sum; }, grad_arrived);
}

template <typename T>
__global__ void sum_edges(DeviceGraph graph, EdgeRows<T> rows, T* sums) {
  const Share own(graph, rows.features);
  T total = 0;
  for (int64_t e = own.first; e < own.end; ++e) total += rows(e, own.f);
  if (own.exists) sums[own.element] = total;
}

template <typename T>
at::Tensor sum_by_node(const DeviceGraph& graph, const at::Tensor& table, const int64_t* index) {
  const at::Tensor sums = table.new_empty({graph.nodes, table.size(1)});
  sum_edges<T><<<blocks_for(sums.numel()), kThreads, 0, current_stream()>>>(
      graph, EdgeRows<T>(table, index), sums.data_ptr<T>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return sums;
}

// Table 0 is w_node @ x, and table t is relu(m_t). In step 1 all of a node's messages are equal,
// so tables 0 and 1 have a row for each node. If there are too few of the others, they take turns.
at::Tensor table(const at::Tensor& saved, const DeviceGraph& graph, int64_t t) {
  if (t < 2) return saved.narrow(0, t * graph.nodes, graph.nodes);
  const int64_t tables = (saved.size(0) - 2 * graph.nodes) / graph.edges;
  return saved.narrow(0, 2 * graph.nodes + (t - 2) % tables * graph.edges, graph.edges);
}

// With out=, so that autocast leaves the dtype alone.
at::Tensor product(const at::Tensor& a, const at::Tensor& b) {
  at::Tensor result = a.new_empty({a.size(0), b.size(1)});
  return at::mm_out(result, a, b);
}

template <typename T>
at::Tensor forward(const DeviceGraph& graph, const at::Tensor& x, const at::Tensor& w_node,
                   const at::Tensor& w_edge, int64_t steps, const at::Tensor& saved) {
  const auto arriving = [&](int64_t t) { return t == 1 ? graph.target : graph.reverse; };
  at::Tensor base = table(saved, graph, 0), first = table(saved, graph, 1);
  at::clamp_min_out(first, at::mm_out(base, x, w_node.t()), 0);
  for (int64_t t = 2; t <= steps; ++t) {
    const at::Tensor sent = product(table(saved, graph, t - 1), w_edge.t());
    send<T><<<blocks_for(x.numel()), kThreads, 0, current_stream()>>>(
        graph, EdgeRows<T>(sent, arriving(t - 1)), base.const_data_ptr<T>(),
        EdgeRows<T>(table(saved, graph, t)));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  }
  return sum_by_node<T>(graph, table(saved, graph, steps), arriving(steps));
}

template <typename T>
Three backward(const DeviceGraph& graph, at::Tensor grad, const at::Tensor& x,
               const at::Tensor& w_node, const at::Tensor& w_edge, int64_t steps,
               const at::Tensor& saved) {
  const at::Tensor grad_base = x.new_zeros(x.sizes()), grad_w_edge = x.new_zeros(w_edge.sizes());
  if (steps == 1) grad = sum_by_node<T>(graph, grad, graph.target);
  for (int64_t t = steps; t >= 2; --t) {
    at::Tensor grad_sent = x.new_empty({graph.edges, x.size(1)});
    send_back<T><<<blocks_for(x.numel()), kThreads, 0, current_stream()>>>(
        graph, EdgeRows<T>(grad, t == steps ? graph.target : nullptr),
        EdgeRows<T>(table(saved, graph, t)), grad_base.data_ptr<T>(),
        EdgeRows<T>(grad_sent, graph.reverse));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    if (t == 2) grad_sent = sum_by_node<T>(graph, grad_sent, nullptr);
    grad_w_edge.addmm_(grad_sent.t(), table(saved, graph, t - 1));
    grad = product(grad_sent, w_edge);
  }
  grad_base.add_(at::threshold_backward(grad, table(saved, graph, 1), 0));
  return {product(grad_base, w_node), product(grad_base.t(), x), grad_w_edge};
}

Three run(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
          const at::Tensor& w_edge, int64_t steps, int64_t most_edge_tables) {
  check_message_pass(x, edges, w_node, w_edge, steps);
  const c10::cuda::CUDAGuard on_device(x.device());
  const at::Tensor arrays = sort_edges_on_device(edges, x.size(0));
  const DeviceGraph graph(arrays, x.size(0));
  const int64_t edge_tables = std::clamp<int64_t>(steps - 1, 0, most_edge_tables);
  const at::Tensor saved = x.new_empty({2 * graph.nodes + edge_tables * graph.edges, x.size(1)});
  if (steps == 0 || x.numel() == 0 || graph.edges == 0) {
    return {x.new_zeros(x.sizes()), arrays, saved.zero_()};
  }
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass", [&] {
    return Three(forward<scalar_t>(graph, x, w_node, w_edge, steps, saved), arrays, saved);
  });
}

at::Tensor message_pass(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                        const at::Tensor& w_edge, int64_t steps) {
  return std::get<0>(run(x, edges, w_node, w_edge, steps, 1));
}

Three message_pass_saving(const at::Tensor& x, const at::Tensor& edges, const at::Tensor& w_node,
                          const at::Tensor& w_edge, int64_t steps) {
  return run(x, edges, w_node, w_edge, steps, std::max<int64_t>(steps, 0));
}

Three message_pass_backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& arrays,
                            const at::Tensor& saved, const at::Tensor& w_node,
                            const at::Tensor& w_edge, int64_t steps) {
  const int64_t edges = check_message_pass_backward(grad, x, arrays, saved, w_node, w_edge, steps);
  if (steps == 0 || x.numel() == 0 || edges == 0) {
    return {x.new_zeros(x.sizes()), x.new_zeros(w_node.sizes()), x.new_zeros(w_edge.sizes())};
  }
  const c10::cuda::CUDAGuard on_device(x.device());
  const at::Tensor dense_arrays = arrays.contiguous();
  const DeviceGraph graph(dense_arrays, x.size(0));
  assert_in_range<<<blocks_for(std::max(edges, graph.nodes + 1)), kThreads, 0, current_stream()>>>(
      graph);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "message_pass_backward", [&] {
    return backward<scalar_t>(graph, grad.contiguous(), x, w_node, w_edge, steps,
                              saved.contiguous());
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

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("message_pass", message_pass);
  m.impl("message_pass_saving", message_pass_saving);
  m.impl("message_pass_backward", message_pass_backward);
}
