// An edge list in any order, checked, and sorted so that each node's edges lie together.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "../common/counting_sort.h"
#include "../common/huge_pages.h"
#include "../common/share_out.h"
#include "../common/vector.h"

// Both ends of an edge in one number, which sorts by source and then by target.
using Edge = int64_t;

inline Edge edge_between(int64_t i, int64_t j) {
  return i << 32 | j;
}

inline int64_t source_of(Edge edge) {
  return edge >> 32;
}

inline int64_t target_of(Edge edge) {
  return edge & INT32_MAX;
}

// Sorts `count` edges that leave the nodes from `first` to `end`: by each half of the target's
// bits, then by source. `in` is spoilt. Returns where each node's edges begin.
inline std::vector<int64_t> sort_bucket(Edge* in, Edge* out, int64_t count, int64_t first,
                                        int64_t end, int64_t nodes) {
  const auto sort_by = [=](const Edge* from, Edge* to, int64_t keys, auto key_of) {
    return counting_sort(
        count, keys, [=](int64_t e) { return key_of(from[e]); },
        [=](int64_t e, int64_t place) { to[place] = from[e]; });
  };
  const int half = (std::bit_width<uint64_t>(nodes) + 1) / 2;
  const int64_t digits = int64_t{1} << half;
  sort_by(in, out, digits, [=](Edge edge) { return edge & (digits - 1); });
  sort_by(out, in, digits, [=](Edge edge) { return target_of(edge) >> half; });
  return sort_by(in, out, end - first, [=](Edge edge) { return source_of(edge) - first; });
}

[[noreturn, gnu::noinline]] inline void refuse_node(int end, int64_t e, int64_t i, int64_t nodes) {
  TORCH_CHECK_INDEX(false, "edges[", end, ", ", e, "] is ", i, ", but x has ", nodes, " rows");
}

// Deals the edges into buckets of neighbouring sources, each small enough for one thread to finish
// in its own cache. In one sort over all of them, threads would write into each other's lines.
inline void sort_by_source(const at::Tensor& edges, int64_t nodes, Edge* dealt, Edge* sorted,
                           int64_t* start) {
  const int64_t count = edges.size(1);
  const auto node = [nodes, ends = edges.const_data_ptr<int64_t>(), down = edges.stride(0),
                     along = edges.stride(1)](int end, int64_t e) {
    const int64_t i = ends[end * down + e * along];
    if (i < 0 || i >= nodes) refuse_node(end, e, i, nodes);
    return i;
  };
  const int shift = std::bit_width<uint64_t>(nodes / std::clamp<int64_t>(count / 1024, 1, 256));
  const int64_t buckets = at::divup(nodes, int64_t{1} << shift);
  const std::vector<int64_t> bucket = counting_sort(
      count, buckets, [=](int64_t e) { return node(0, e) >> shift; },
      [=](int64_t e, int64_t to) { dealt[to] = edge_between(node(0, e), node(1, e)); });
  share_out(buckets, 1, [&](int64_t b) {
    const int64_t first = b << shift, end = std::min((b + 1) << shift, nodes), offset = bucket[b];
    const std::vector<int64_t> within =
        sort_bucket(dealt + offset, sorted + offset, bucket[b + 1] - offset, first, end, nodes);
    for (int64_t i = first; i < end; ++i) start[i] = offset + within[i - first];
  });
  start[nodes] = count;
}

// Where the reverse of edge e is. A self-loop is its own; repeated and one-way edges are refused.
inline int64_t find_reverse(const Edge* sorted, int64_t count, const int64_t* start, int64_t e) {
  const auto run_for = [=](int64_t later) {
    return start + target_of(sorted[std::min(later, count - 1)]);
  };
  __builtin_prefetch(run_for(e + 32));
  for (int k : {0, 8, 15}) __builtin_prefetch(sorted + *run_for(e + 16) + k);

  const int64_t i = source_of(sorted[e]), j = target_of(sorted[e]);
  TORCH_CHECK_VALUE(e == 0 || sorted[e - 1] != sorted[e], "edges lists ", i, " -> ", j, " twice");
  const Edge wanted = edge_between(j, i), *back = sorted + start[j], *end = sorted + count;
  constexpr int64_t kFew = 16;
  for (int64_t left = start[j + 1] - start[j]; left > kFew; left -= left / 2) {
    back += back[left / 2] <= wanted ? left / 2 : 0;
  }
  if (end - back >= kFew) {
    Vector<Edge> before = {};  // Counting needs no branches, so among so few it beats searching.
    for (int k = 0; k < kFew; k += kLanes<Edge>) before -= load(back + k) < wanted;
    back += sum_lanes<Edge>(before);
  } else {
    back = std::lower_bound(back, end, wanted);
  }
  TORCH_CHECK_VALUE(back < end && *back == wanted, "edges lists ", i, " -> ", j, " but not ", j,
                    " -> ", i);
  return back - sorted;
}

// The arrays of a Graph, end to end. The sort works in the same memory.
inline at::Tensor sort_edges(const at::Tensor& edges, int64_t nodes) {
  TORCH_CHECK_VALUE(nodes <= INT32_MAX, "x must have under 2^31 rows, got ", nodes);
  const int64_t count = edges.size(1);
  const at::Tensor arrays = on_huge_pages(at::empty({2 * count + nodes + 1}, at::kLong));
  int64_t *target = arrays.mutable_data_ptr<int64_t>(), *reverse = target + count,
          *start = reverse + count;
  Edge* sorted = target;
  sort_by_source(edges, nodes, /*dealt=*/reverse, sorted, start);
  at::parallel_for(0, count, 2048, [=](int64_t begin, int64_t end) {
    for (int64_t e = begin; e < end; ++e) reverse[e] = find_reverse(sorted, count, start, e);
  });
  at::parallel_for(0, count, 2048, [=](int64_t begin, int64_t end) {
    for (int64_t e = begin; e < end; ++e) target[e] = target_of(sorted[e]);
  });
  return arrays;
}
