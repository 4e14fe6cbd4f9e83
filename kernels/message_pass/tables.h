// Where messages wait between one step and the next. Fresh memory is dear, so they get little.
#pragma once

#include <ATen/ATen.h>

#include "rows.h"
#include "tiles.h"

// Tables 0 and 1 have a row for each node. From 2 on, table t has a row for each message of step t.
//
// Unless all are saved, one table serves every step: a node writes each message over the one that
// came the other way, which no other node reads. So after an even step a message lies at its own
// edge, and after an odd step at the reverse. A closed tile needs only its own rows, in a buffer.
template <typename T>
struct Tables {
  const Tiling<T>& tiling;
  const at::Tensor saved = {};
  const Graph& graph = tiling.graph;
  const at::Tensor memory = saved.defined() || tiling.closed
                                ? saved
                                : room_for<T>((2 * graph.nodes + graph.edges) * tiling.features);

  Rows<T> table(const Tile<T>& tile, int64_t t, const int64_t* index = nullptr) const {
    const Span& span = memory.defined() ? tiling.whole : tile;
    T* data = memory.defined() ? const_cast<T*>(memory.const_data_ptr<T>()) : tile.buffer(5);
    const int64_t rows_before = std::min<int64_t>(t, 2) * span.nodes() +
                                (t > 2 && saved.defined() ? (t - 2) * span.edges() : 0);
    return {.table = data + rows_before * tiling.features,
            .features = tiling.features,
            .first = t < 2 ? span.first_node : span.first_edge,
            .index = index,
            .prefetch_end = index && !tiling.closed ? graph.edges : 0};
  }

  bool lies_at_reverse(int64_t t) const { return !saved.defined() && t % 2 == 1; }

  // Row e is what step t sends along edge e.
  Rows<T> sent(const Tile<T>& tile, int64_t t) const {
    return table(tile, t, lies_at_reverse(t) ? graph.reverse : nullptr);
  }

  // Row e is what step t sent along the reverse of e. In step 1 all of a node's messages are equal.
  Rows<T> arrived(const Tile<T>& tile, int64_t t) const {
    return table(tile, t, t == 1 ? graph.target : lies_at_reverse(t) ? nullptr : graph.reverse);
  }
};
