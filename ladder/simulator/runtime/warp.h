// The lanes of one warp, and the calls at which they meet.
#pragma once

#include <algorithm>
#include <bit>
#include <climits>

#include "runtime.h"

namespace ladder::sim {

// What a lane brings to a warp-level call.
struct Offer {
  Collective collective;
  uint32_t mask;
  unsigned source_lane;
  int position;
  uint64_t value, result;
  Site site;
};

inline void for_each_lane(uint32_t lanes, auto visit) {
  for (; lanes; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

inline uint32_t lanes_where(uint32_t lanes, auto holds) {
  uint32_t found = 0;
  for_each_lane(lanes, [&](int lane) { found |= uint32_t{holds(lane)} << lane; });
  return found;
}

struct Warp {
  // Completes each warp-level call that every living lane of its mask has reached.
  void complete_exchanges(unsigned number) {
    for (uint32_t unseen = exchanging; unseen;) {
      const Offer& first = offers[std::countr_zero(unseen)];
      const uint32_t group = lanes_where(unseen, [&](int lane) {
        return offers[lane].collective == first.collective &&
               (offers[lane].mask & alive) == (first.mask & alive);
      });
      unseen &= ~group;
      if (group != (first.mask & alive)) continue;

      const uint32_t ballot = lanes_where(group, [&](int lane) { return offers[lane].value != 0; });
      for_each_lane(group, [&](int lane) {
        Offer& own = offers[lane];
        if (own.collective == Collective::shuffle) {
          own.result = group >> own.source_lane & 1 ? offers[own.source_lane].value : 0;
        } else if (own.collective == Collective::match) {
          own.result =
              lanes_where(group, [&](int other) { return offers[other].value == own.value; });
        } else {
          own.result = ballot;
        }
      });
      if (observer) observer->warp_sync(number, group, first.collective == Collective::sync);
      exchanging &= ~group;
      ready |= group;
    }
  }

  void resume_earliest_lanes() {
    int earliest = INT_MAX;
    for_each_lane(converging,
                  [&](int lane) { earliest = std::min(earliest, offers[lane].position); });
    ready = lanes_where(converging, [&](int lane) { return offers[lane].position == earliest; });
    converging &= ~ready;
    for_each_lane(ready, [&](int lane) { offers[lane].result = ready; });
  }

  // Sets of lanes. One that is alive and in no other set is running or at the barrier.
  uint32_t alive, ready, exchanging, converging, spinning;
  Offer offers[kWarpSize];
};

}  // namespace ladder::sim
