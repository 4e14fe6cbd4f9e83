// CPU threads. A parallel region runs on real threads, so thread-local storage and thread numbers
// work, but one at a time and in a fixed order, so every run finds the same races.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "session.h"

namespace ladder::trace {

// For each thread of the team, the time before which its accesses precede ours.
using Clock = std::vector<uint32_t>;

// A dynamic or guided loop, whose chunks are dealt to the threads in turn.
struct Loop {
  uint64_t start, end, step, count, chunk;
  uint64_t next;  // the first iteration of this thread's next chunk
};

struct Team;

struct Thread final : Watcher {
  void access(Span, Op, uint32_t site, bool aligned) override;
  void basic_block(uintptr_t) override;
  // It has used the lock or atomic at this address.
  void ordered_by(uintptr_t address, bool acquires, bool releases);
  void give_way();
  void barrier();

  Team* team = nullptr;  // null outside a parallel region
  uint32_t number = 0;
  Clock clock;
  Loop loop{};
  int locks_held = 0;  // it keeps its turn until they are released, so no other thread blocks
  int nesting = 0;     // of regions inside the team's, which run on this thread alone
  uint32_t blocks_run = 0;
  bool waiting = false, done = false;
  std::condition_variable woken;
};

struct Team {
  std::mutex mutex;
  std::deque<Thread> threads;
  uint32_t turn = 0;
  uint32_t last_barrier = 0;
  std::unordered_map<uintptr_t, Clock> released;  // by the address of a lock or an atomic
};

// The calling thread, if it is being watched.
inline thread_local Thread* self = nullptr;

// The calling thread, if OpenMP constructs here belong to one of our teams.
inline Thread* member() {
  return self && self->team && !self->nesting ? self : nullptr;
}

// Runs `body` on each thread of a new team; `threads` is 0 for the default number.
void run_team(unsigned threads, uintptr_t caller, const std::function<void()>& body);

// The grain size that a parallel_for over `length` items should use instead of `grain`.
int64_t traced_grain(int64_t length, int64_t grain, uintptr_t caller);

}  // namespace ladder::trace
