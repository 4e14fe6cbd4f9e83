// Which earlier accesses CUDA's synchronisation puts before the running thread's next.
#pragma once

#include "warp.h"

namespace ladder::trace {

class Ordering {
 public:
  void begin_launch(uint32_t threads_per_block) {
    launch_began_ = tick();
    block_size_ = threads_per_block;
    published_.clear();
  }

  // Threads are numbered through the whole grid.
  void begin_block(uint32_t first_thread) {
    block_began = last_barrier_ = tick();
    first_thread_ = first_thread;
    last_fence_ = 0;
    used_atomics_ = false;
  }

  void barrier() { last_barrier_ = tick(); }

  // A shuffle or vote orders no memory, but a value that went into one has been read by then.
  void warp_sync(uint32_t warp, uint32_t lanes, bool orders_memory) {
    const uint32_t now = tick();
    reads_done_[warp].meet(lanes, now);
    if (orders_memory) writes_done_[warp].meet(lanes, now);
  }

  // A fence and then an atomic hand what a block has done to any block that uses an atomic later,
  // as in a lock, or in a reduction that the last block finishes.
  void fence() { last_fence_ = tick(); }
  void atomic() {
    used_atomics_ = true;
    if (last_fence_) published_[first_thread_ / block_size_] = last_fence_;
  }

  bool precedes(Access earlier, uint32_t thread) const {
    if (earlier.time < launch_began_ || earlier.thread == thread) return true;
    if (earlier.time >= block_began) {
      if (earlier.time < last_barrier_) return true;
      const uint32_t a = earlier.thread - first_thread_, b = thread - first_thread_;
      const Meetings& warp = (earlier.op == Op::load ? reads_done_ : writes_done_)[a / kWarpSize];
      if (a / kWarpSize == b / kWarpSize && earlier.time < warp.last(a, b)) return true;
    }
    if (!used_atomics_ || published_.empty()) return false;
    const auto fence = published_.find(earlier.thread / block_size_);
    return fence != published_.end() && earlier.time < fence->second;
  }

  uint32_t block_began = 0;

 private:
  // When each pair of a warp's lanes last synchronised.
  struct Meetings {
    uint32_t all = 0, pairs[kWarpSize][kWarpSize] = {};

    uint32_t last(uint32_t a, uint32_t b) const {
      return std::max(all, pairs[a % kWarpSize][b % kWarpSize]);
    }

    void meet(uint32_t lanes, uint32_t now) {
      if (lanes == ~0u) return void(all = now);
      for (uint32_t a = lanes; a; a &= a - 1) {
        for (uint32_t b = lanes; b; b &= b - 1)
          pairs[std::countr_zero(a)][std::countr_zero(b)] = now;
      }
    }
  };

  static uint32_t tick() { return ++session->time; }

  uint32_t launch_began_ = 0, last_barrier_ = 0, last_fence_ = 0;
  uint32_t block_size_ = 1, first_thread_ = 0;
  bool used_atomics_ = false;
  std::array<Meetings, 1024 / kWarpSize> reads_done_, writes_done_;
  std::unordered_map<uint32_t, uint32_t> published_;  // by block: the time of its fence
};

}  // namespace ladder::trace
