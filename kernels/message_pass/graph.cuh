// The sorted graph of graph.h, built and checked on the GPU, so that the host never waits.
#pragma once

#include "../common/launch.cuh"

// Edges start[i] to start[i + 1] leave node i. Edge e goes to target[e]; reverse[e] comes back.
struct DeviceGraph {
  int64_t nodes, edges;
  int64_t *target, *reverse, *start;

  DeviceGraph(const at::Tensor& arrays, int64_t nodes)
      : nodes(nodes),
        edges((arrays.numel() - nodes - 1) / 2),
        target(const_cast<int64_t*>(arrays.const_data_ptr<int64_t>())),
        reverse(target + edges),
        start(reverse + edges) {}
};

static __global__ void make_keys(at::PackedTensorAccessor64<const int64_t, 2> ends, int64_t nodes,
                                 int64_t* keys) {
  const int64_t e = thread_in_grid();
  if (e >= ends.size(1)) return;
  const int64_t i = ends[0][e], j = ends[1][e];
  CUDA_KERNEL_ASSERT(0 <= i && i < nodes && 0 <= j && j < nodes && "edges names no row of x");
  keys[e] = i * nodes + j;
}

__device__ inline int64_t first_not_below(const int64_t* keys, int64_t count, int64_t key) {
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = (low + high) / 2;
    keys[middle] < key ? low = middle + 1 : high = middle;
  }
  return low;
}

// Thread k serves both node k and edge k.
static __global__ void link_edges(const int64_t* keys, DeviceGraph graph) {
  const int64_t k = thread_in_grid();
  if (k <= graph.nodes) graph.start[k] = first_not_below(keys, graph.edges, k * graph.nodes);
  if (k >= graph.edges) return;
  CUDA_KERNEL_ASSERT((k == 0 || keys[k - 1] != keys[k]) && "edges lists an edge twice");
  const int64_t i = keys[k] / graph.nodes, j = keys[k] % graph.nodes, wanted = j * graph.nodes + i;
  const int64_t back = first_not_below(keys, graph.edges, wanted);
  CUDA_KERNEL_ASSERT(back < graph.edges && keys[back] == wanted && "edges lists an edge one way");
  graph.target[k] = j;
  graph.reverse[k] = back;
}

// The arrays of a DeviceGraph, end to end.
inline at::Tensor sort_edges_on_device(const at::Tensor& edges, int64_t nodes) {
  TORCH_CHECK_VALUE(nodes <= INT32_MAX, "x must have under 2^31 rows on a GPU, got ", nodes);
  const int64_t count = edges.size(1);
  if (count == 0) return edges.new_zeros({nodes + 1});
  const at::Tensor keys = edges.new_empty({count}),
                   arrays = edges.new_empty({2 * count + nodes + 1});
  make_keys<<<blocks_for(count), kThreads, 0, current_stream()>>>(
      edges.packed_accessor64<const int64_t, 2>(), nodes, keys.data_ptr<int64_t>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  const at::Tensor sorted = std::get<0>(keys.sort());
  link_edges<<<blocks_for(std::max(count, nodes + 1)), kThreads, 0, current_stream()>>>(
      sorted.const_data_ptr<int64_t>(), DeviceGraph(arrays, nodes));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return arrays;
}

// Arrays that came from outside must be safe to follow.
static __global__ void assert_in_range(DeviceGraph graph) {
  const int64_t k = thread_in_grid();
  const auto within = [](int64_t value, int64_t end) { return 0 <= value && value < end; };
  const bool node = k > graph.nodes || within(graph.start[k], graph.edges + 1);
  const bool edge = k >= graph.edges ||
                    (within(graph.target[k], graph.nodes) && within(graph.reverse[k], graph.edges));
  CUDA_KERNEL_ASSERT(node && edge && "graph must be the one that message_pass_saving returned");
}
