// What the simulator tells an analysis as it runs. Launches run one at a time, on the calling
// thread, block after block; an observer needs no locks and must not throw.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ladder::sim {

struct Index {
  unsigned x, y, z;
};

struct Site {
  const char* file;
  int line;
};

struct Range {
  const void* start;
  size_t bytes;
};

struct LaunchInfo {
  const char* kernel;
  Site site;
  Index grid, block;
  size_t dynamic_shared_bytes;
  bool default_stream;
  Range arguments;  // each thread starts by copying these to its own stack
};

enum class Space { shared, constant, global };

// Shared arrays start on bank 0 and have this many unused bytes on each side.
constexpr size_t kSharedGap = 65536;

struct Fault {
  const char* kind;  // bad-launch, barrier-divergence, default-stream, device-assert, unsupported
  const char* message;
  Site site;
  Site other;      // where the rest of a divergent block waits; else {nullptr, 0}
  bool in_thread;  // whether block and thread mean anything
  Index block, thread;
};

struct Observer {
  // A launch with a bad configuration gives a fault alone. Any other fault but default-stream
  // ends the launch early, and launch_end still follows.
  virtual void launch_begin(const LaunchInfo&) {}
  virtual void launch_end() {}
  virtual void block_begin(Index) {}
  virtual void fault(const Fault&) {}

  // This thread starts or resumes; its warp is thread / 32. A warp runs until none of its lanes
  // can go on. Threads that never wait use the same stack, one after another.
  virtual void thread_switch(unsigned /*thread*/, Range /*stack*/) {}

  // Every thread that has not returned has arrived, and none has resumed yet.
  virtual void barrier() {}
  // The same for these lanes. Only __syncwarp orders memory; shuffles and votes do not.
  virtual void warp_sync(unsigned /*warp*/, uint32_t /*lanes*/, bool /*orders_memory*/) {}
  virtual void fence() {}  // the running thread called __threadfence or one of its forms

  // __constant__ and __device__ variables follow each launch_begin. A shared array, which is now
  // unwritten, is declared in every block, before the first access to it.
  virtual void declare(Space, const char* /*name*/, Range) {}

  // The access itself is not instrumented. `caller` is a return address in the kernel's code.
  virtual void atomic(Range, bool /*compare_and_swap*/, const void* /*caller*/) {}

 protected:
  ~Observer() = default;
};

}  // namespace ladder::sim

// Installs the observer; nullptr removes it.
extern "C" __attribute__((visibility("default"))) void ladder_observe(ladder::sim::Observer*);

// From inside a simulated thread: abandons the launch, which then throws this message.
extern "C" __attribute__((visibility("default"), noreturn)) void ladder_abort_launch(const char*);
