// The calls that simulated code makes into the support library, which runs the threads.
#pragma once

#include "observer.h"

#pragma GCC visibility push(default)
namespace ladder::sim {

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMaxThreadsPerBlock = 1024;
constexpr Index kMaxBlock{1024, 1024, 64};
constexpr Index kMaxGrid{2147483647, 65535, 65535};
constexpr size_t kDefaultSharedBytes = 48 << 10;
constexpr size_t kMaxSharedBytes = 163 << 10;

// What a launch may ask of one kernel.
struct Allowance {
  unsigned threads_per_block;
  size_t shared_bytes;
};

// Why a launch was turned down, or a null reason if it ran.
struct Rejection {
  const char* reason;
  bool shared_memory;
};

Rejection run(const LaunchInfo&, void (*thread_body)(const void* arguments), Allowance);
void declare(Space, const char* name, Range);

template <typename T>
struct Padded {
  char before[kSharedGap];
  alignas(1024) T value;
  char after[kSharedGap];
};
extern Padded<char[kMaxSharedBytes]> dynamic_shared;

// Returns how many threads voted true.
int barrier(const Site*, bool vote);

enum class Collective { sync, shuffle, ballot, match };
uint64_t exchange(Collective, uint32_t mask, uint64_t value, unsigned source_lane, Site);
unsigned lane();

// Waits until no lane of the warp can go on, and returns the lanes that wait at this position.
// Lower positions resume first, which rejoins lanes after a branch as the hardware does.
uint32_t converge(int position);
// Called in a loop that may be waiting for another thread, to give that thread a turn.
void spin();
void fence();

uint64_t begin_atomic(const void* address, size_t bytes, bool compare_and_swap);
void end_atomic(void* address, size_t bytes, uint64_t value);

}  // namespace ladder::sim

extern "C" {
void ladder_assert_fail(const char* assertion, const char* file, unsigned line,
                        const char* function) noexcept __attribute__((noreturn));
int ladder_launch_count();
int32_t ladder_current_stream(int32_t device, void** stream);
}
#pragma GCC visibility pop
