// The graph, cut into runs of nodes whose rows fit in a core's own cache.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <vector>

#include "../common/huge_pages.h"
#include "../common/share_out.h"
#include "graph.h"
#include "multiply.h"

struct Span {
  int64_t first_node, end_node, first_edge, end_edge;

  int64_t nodes() const { return end_node - first_node; }
  int64_t edges() const { return end_edge - first_edge; }
  int64_t rows() const { return nodes() + edges(); }
};

template <typename T>
struct Tile : Span {
  static constexpr int kBuffers = 7;  // five for a step to work in, and two for tables.h
  int64_t part;                       // which share of the work it is in
  T* buffers;
  int64_t buffer_size;

  // Each has a row for every node and every edge, and lasts until the thread's next tile.
  T* buffer(int k) const { return buffers + k * buffer_size; }
};

template <typename T>
at::Tensor room_for(int64_t elements) {
  return on_huge_pages(at::empty({elements}, c10::CppTypeToScalarType<T>::value));
}

template <typename T>
struct Tiling {
  const Graph& graph;
  const int64_t features, threads = at::get_num_threads();
  const Span whole{0, graph.nodes, 0, graph.edges};
  // Tiles have equal numbers of rows, not of nodes, so that hubs do not pile up on one thread.
  const int64_t wanted_rows = std::max<int64_t>(288, features);
  // To stay closed a tile may grow to a megabyte, if that leaves work for every thread.
  const int64_t most_rows =
      std::max(2 * wanted_rows,
               std::min<int64_t>((1 << 20) / (sizeof(T) * features), whole.rows() / (4 * threads)));
  bool closed = true;  // No edge leaves its tile, as when a batch is cut between its graphs.
  std::vector<Span> tiles;
  int64_t usual_rows = 0;  // the most in any tile, but for those of huge hubs

  Tiling(const Graph& graph, int64_t features) : graph(graph), features(features) {
    if (!cut()) closed = false, cut();
    for (const Span& tile : tiles) {
      usual_rows = std::max(usual_rows, std::min(tile.rows(), most_rows));
    }
  }

  // Fails if a closed tile would be too large. Of a node's edges, the last goes farthest.
  bool cut() {
    tiles.clear();
    Span tile{};
    for (int64_t i = 0, farthest = 0; i < graph.nodes; ++i) {
      tile.end_node = i + 1, tile.end_edge = graph.start[i + 1];
      if (closed && tile.rows() > most_rows) return false;
      if (closed && tile.edges() > 0) {
        farthest = std::max(farthest, graph.target[tile.end_edge - 1]);
      }
      if ((tile.rows() >= wanted_rows && farthest <= i) || tile.end_node == graph.nodes) {
        tiles.push_back(tile);
        tile.first_node = tile.end_node, tile.first_edge = tile.end_edge;
      }
    }
    return true;
  }

  // A few wide tiles would leave threads idle. As one part, they share each product instead.
  int64_t most_parts() const {
    const int64_t count = tiles.size();
    return features >= 256 && count < 4 * threads ? 1 : count;
  }

  at::Tensor make_buffers() const {
    return room_for<T>(threads * Tile<T>::kBuffers * buffer_size(usual_rows));
  }

  // One thread takes all the tiles of a part, in order.
  template <typename Body>
  void for_each(int64_t parts, const at::Tensor& buffers, Body body) const {
    T* shared = buffers.mutable_data_ptr<T>();
    share_out(parts, 1, [&](int64_t part) {
      T* own = shared + at::get_thread_num() * (buffers.numel() / threads);
      for (size_t k = tiles.size() * part / parts; k < tiles.size() * (part + 1) / parts; ++k) {
        const int64_t size = buffer_size(tiles[k].rows());
        const at::Tensor extra =
            tiles[k].rows() > usual_rows ? room_for<T>(Tile<T>::kBuffers * size) : at::Tensor();
        body(Tile<T>{tiles[k], part, extra.defined() ? extra.mutable_data_ptr<T>() : own, size});
      }
    });
  }

  int64_t buffer_size(int64_t rows) const { return rows * Panels<T>::padded(features); }
};

// Calls body(tile, phase) for every tile, and every phase from 1. A phase reads what the last one
// wrote for the tile's neighbours, so tiles wait for each other, unless they have no neighbours.
template <typename T, typename Body>
void sweep(const Tiling<T>& tiling, int64_t phases, int64_t parts, Body body) {
  const at::Tensor buffers = tiling.make_buffers();
  if (tiling.closed) {
    tiling.for_each(parts, buffers, [&](const Tile<T>& tile) {
      for (int64_t phase = 1; phase <= phases; ++phase) body(tile, phase);
    });
  } else {
    for (int64_t phase = 1; phase <= phases; ++phase) {
      tiling.for_each(parts, buffers, [&](const Tile<T>& tile) { body(tile, phase); });
    }
  }
}
