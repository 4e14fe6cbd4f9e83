// The graph, cut into runs of nodes whose rows fit in a core's own cache.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <vector>

#include "graph.h"
#include "multiply.h"
#include "rows.h"

template <typename T>
struct Tile {
  int64_t first_node, nodes, first_edge, edges;
  int64_t part;   // which thread's share it is in
  T* scratch[3];  // each has a row for every node, or for every edge
};

template <typename T>
struct Tiling {
  const Graph& graph;
  const int64_t features, rows = graph.nodes + graph.edges;
  const int64_t parts = std::clamp<int64_t>(rows / 256, 1, at::get_num_threads());
  std::vector<std::vector<T>> scratch{size_t(parts)};

  // Parts have equal numbers of rows, not of nodes, so that hubs do not pile up on one thread.
  template <typename Body>
  void for_each(Body body) {
    const int64_t* start = graph.start;
    const auto node_at = [&](int64_t row) {
      const auto before = [&](const int64_t& edge) { return edge + (&edge - start) < row; };
      return std::partition_point(start, start + graph.nodes, before) - start;
    };
    at::parallel_for(0, parts, 1, [&](int64_t first_part, int64_t end_part) {
      for (int64_t part = first_part; part < end_part; ++part) {
        const int64_t stop = node_at(rows * (part + 1) / parts);
        for (int64_t node = node_at(rows * part / parts), end; node < stop; node = end) {
          end = std::min(stop, node_at(start[node] + node + std::max<int64_t>(192, 4 * features)));
          const int64_t edges = start[end] - start[node];
          const size_t size = std::max(edges, end - node) * features;
          if (scratch[part].size() < 3 * size) scratch[part].resize(3 * size);
          T* free = scratch[part].data();
          body(Tile<T>{
              node, end - node, start[node], edges, part, {free, free + size, free + 2 * size}});
        }
      }
    });
  }

  Arrivals<T> arrivals(const T* table, bool row_per_node) const {
    return {table, row_per_node ? graph.target : graph.reverse, features, graph.edges};
  }

  // out = rows @ weights
  void product(T* out, const T* rows, int64_t count, const at::Tensor& weights) const {
    multiply<T>(out, {rows, count, features, features, 1}, weights.const_data_ptr<T>(), features,
                false);
  }

  // totals[part] += left.t() @ right
  void add_outer_products(const at::Tensor& totals, int64_t part, const T* left, const T* right,
                          int64_t count) const {
    multiply<T>(totals.mutable_data_ptr<T>() + part * features * features,
                {left, features, count, 1, features}, right, features, true);
  }

  // Fills a row of `sums` for each of the tile's nodes with the sum of what arrives there.
  void receive(const Tile<T>& tile, Arrivals<T> arrived, T* sums) const {
    std::fill_n(sums, tile.nodes * features, 0);
    for (int64_t i = tile.first_node; i < tile.first_node + tile.nodes; ++i, sums += features) {
      for (int64_t e = graph.start[i]; e < graph.start[i + 1]; ++e) {
        arrived.prefetch(e);
        for_each_feature(features, [sums, row = arrived(e)](int64_t f) { sums[f] += row[f]; });
      }
    }
  }
};
