// Turns what a warp's lanes did, one after another, into the requests that they would make
// together.
#pragma once

#include "session.h"

namespace ladder::trace {

constexpr uint32_t kWarpSize = 32;

// A lane's access, or with no buffer, its entry to a basic block.
struct Step {
  const Buffer* buffer;
  uintptr_t address;
  uint32_t site;
  uint8_t bytes;
  Op op;
};

class Warp {
 public:
  void add(uint32_t lane, const Step& step) {
    lanes_[lane].push_back(step);
    if (++steps_ < kMostSteps) return;
    overflowed_ = true;
    flush();
  }

  // Counts the steps so far. Call it when no lane can go on, and before changing `first_thread`.
  void flush();
  // Adds the launch's counts to `json`, and starts again from none.
  void finish_launch(Json& json);

  uint32_t first_thread = 0;

 private:
  static constexpr size_t kMostSteps = 1 << 24;

  struct Member {
    uint64_t request;  // the same for lanes that make this access together
    uint32_t lane;
    const Step* step;
  };
  struct Tally {
    Op op;
    uint64_t requests = 0, sectors = 0, fewest_sectors = 0, bank_conflicts = 0;
    std::string sample;
  };

  bool in_lockstep() const;
  void match_iterations();
  void count(const Member* members, size_t size);

  std::array<std::vector<Step>, kWarpSize> lanes_;
  size_t steps_ = 0, sampled_ = 0;
  bool overflowed_ = false;
  std::map<std::pair<uint32_t, bool>, Tally> tallies_;  // by site, and whether memory is shared
};

}  // namespace ladder::trace
