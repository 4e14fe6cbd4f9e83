// Shadow memory: who last wrote each word and who has read it since, to find races.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "access.h"

namespace ladder::trace {

struct Cell {
  Access store;
  // Reads and atomics. Two that are concurrent are enough: a writer is at most one of them.
  std::array<Access, 2> others;
};

// Whether two concurrent accesses to the same bytes are a race.
inline bool clash(Op a, Op b) {
  if (a == Op::store || b == Op::store) return true;
  return a != b && a != Op::compare_swap && b != Op::compare_swap;
}

class Shadow {
 public:
  struct History {
    Access rival;             // an earlier access that races with this one, if any
    uint32_t last_write = 0;  // when any of these bytes was last written
  };

  // `precedes(earlier)` says whether synchronisation puts an earlier access before this one.
  History visit(Span span, Access now, auto precedes) {
    History history;
    auto concurrent = [&](Access earlier) { return earlier.site && !precedes(earlier); };
    for_cells(span, [&](Cell& cell) {
      history.last_write = std::max(history.last_write, cell.store.time);
      const bool live[] = {concurrent(cell.others[0]), concurrent(cell.others[1])};
      for (int i : {0, 1}) {
        if (live[i] && clash(cell.others[i].op, now.op)) history.rival = cell.others[i];
      }
      if (concurrent(cell.store)) history.rival = cell.store;
      if (now.op == Op::store) {
        cell.store = now;
      } else {
        cell.others[live[0]] = now;
      }
    });
    return history;
  }

  // The memory is free: its next owner has nothing to do with its last.
  void forget(Span span) {
    for (uintptr_t at = span.start; at < span.end(); at = (at / kPage + 1) * kPage) {
      if (!pages_.contains(at / kPage)) continue;
      const size_t bytes = std::min(span.end() - at, kPage - at % kPage);
      for_cells({at, bytes}, [](Cell& cell) { cell = Cell(); });
    }
  }

 private:
  static constexpr size_t kPage = 1024;

  // A cell stands for four bytes until the page sees a narrower access.
  struct Page {
    int shift = 2;
    std::vector<Cell> cells = std::vector<Cell>(kPage >> shift);

    void halve_cells() {
      std::vector<Cell> halves(cells.size() * 2);
      for (size_t i = 0; i < halves.size(); ++i) halves[i] = cells[i / 2];
      cells.swap(halves);
      --shift;
    }
  };

  Page& page_at(uintptr_t number) {
    auto& [known, page] = recent_[(number * 0x9E3779B97F4A7C15) >> 54];
    if (!page || known != number) known = number, page = &pages_[number];
    return *page;
  }

  void for_cells(Span span, auto visit) {
    for (uintptr_t at = span.start; at < span.end();) {
      Page& page = page_at(at / kPage);
      while ((span.start | span.bytes) & ((1 << page.shift) - 1)) page.halve_cells();
      const uintptr_t end = std::min(span.end(), (at / kPage + 1) * kPage);
      for (; at < end; at += 1 << page.shift) visit(page.cells[at % kPage >> page.shift]);
    }
  }

  std::unordered_map<uintptr_t, Page> pages_;
  std::array<std::pair<uintptr_t, Page*>, 1024> recent_{};
};

}  // namespace ladder::trace
