// What the parts of the support library share.
#pragma once

#include <ladder/scheduler.h>

#include <string>

#pragma GCC visibility push(default)
namespace ladder::sim {
// Kernels see these as threadIdx, blockIdx, blockDim and gridDim.
extern Index thread_index asm("ladder_thread_index");
extern Index block_index asm("ladder_block_index");
extern Index block_size asm("ladder_block_size");
extern Index grid_size asm("ladder_grid_size");
}  // namespace ladder::sim
#pragma GCC visibility pop

#pragma GCC visibility push(hidden)
namespace ladder::sim {

inline Observer* observer = nullptr;
inline thread_local const LaunchInfo* current_launch = nullptr;  // null in host code

void prepare_threads(void (*thread_body)(const void*));
// Runs each prepared thread to its end, or throws. Returns how many times a thread waited.
uint64_t run_block();

// From a simulated thread: reports a fault and abandons the launch.
[[noreturn]] void fail(const char* kind, const std::string& message, Site site, Site other = {});

inline std::string text(Index index) {
  using std::to_string;
  return "(" + to_string(index.x) + ", " + to_string(index.y) + ", " + to_string(index.z) + ")";
}

inline std::string text(Site site) {
  return site.file + (":" + std::to_string(site.line));
}

}  // namespace ladder::sim
#pragma GCC visibility pop
