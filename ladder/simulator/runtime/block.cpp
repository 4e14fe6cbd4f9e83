// Runs the threads of one block in a fixed order. A thread keeps its fiber only while it waits,
// so a kernel that never waits runs as a plain loop on a single fiber.
#include <bit>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <utility>
#include <vector>

#include "fiber.h"
#include "warp.h"

namespace ladder::sim {
namespace {

constexpr unsigned kSpinsPerTurn = 64, kMaxSpins = 1 << 25;
constexpr int kNobody = -1;

struct Thread {
  Index index;
  Fiber* fiber;  // null unless it has started and not returned
};

Thread threads[kMaxThreadsPerBlock];
Warp warps[kMaxThreadsPerBlock / kWarpSize];
unsigned thread_count, warp_count, running, fruitless_spins;
uint64_t waits;
const Site* barrier_site;
int votes, last_votes;

void (*body)(const void*);
const void* arguments;
std::deque<Fiber> fibers;
std::vector<Fiber*> idle_fibers;
void* host_stack_pointer;
std::exception_ptr failure;

// No warp can go on by itself. Returns false once every thread has returned.
bool wake_block() {
  bool spinning = false;
  for (unsigned number = 0; number < warp_count; ++number) {
    warps[number].ready = std::exchange(warps[number].spinning, 0);
    spinning |= warps[number].ready != 0;
  }
  if (spinning) return true;

  for (unsigned number = 0; number < warp_count; ++number) {
    if (const uint32_t stuck = warps[number].exchanging) {
      const int lane = std::countr_zero(stuck);
      thread_index = threads[number * kWarpSize + lane].index;
      fail("barrier-divergence",
           "this warp-level call waits for lanes in its mask that never reach it",
           warps[number].offers[lane].site, barrier_site ? *barrier_site : Site{});
    }
    warps[number].ready = warps[number].alive;
  }
  if (!std::exchange(barrier_site, nullptr)) return false;
  last_votes = std::exchange(votes, 0);
  fruitless_spins = 0;
  if (observer) observer->barrier();
  return true;
}

// Only the running warp and later ones can have work: earlier ones wait for wake_block.
int next_thread() {
  for (unsigned number = running / kWarpSize;; ++number) {
    if (number == warp_count) {
      if (!wake_block()) return kNobody;
      number = 0;
    }
    Warp& warp = warps[number];
    if (!warp.ready && warp.exchanging) warp.complete_exchanges(number);
    if (!warp.ready && warp.converging) warp.resume_earliest_lanes();
    if (warp.ready) {
      const int lane = std::countr_zero(warp.ready);
      warp.ready &= warp.ready - 1;
      return number * kWarpSize + lane;
    }
  }
}

void run_threads();

Fiber* idle_fiber() {
  if (idle_fibers.empty()) {
    fibers.emplace_back(fibers.size()).restart(run_threads);
    return &fibers.back();
  }
  Fiber* fiber = idle_fibers.back();
  idle_fibers.pop_back();
  return fiber;
}

// Makes this the running thread, and returns the fiber on which to continue.
Fiber* enter(unsigned number, Fiber* fiber) {
  running = number;
  threads[number].fiber = fiber;
  thread_index = threads[number].index;
  if (observer) observer->thread_switch(number, fiber->stack);
  return fiber;
}

void wait() {
  ++waits;
  Fiber* own = threads[running].fiber;
  const int next = next_thread();
  Fiber* other = enter(next, threads[next].fiber ? threads[next].fiber : idle_fiber());
  if (other != own) switch_stack(&own->stack_pointer, other->stack_pointer);
}

[[noreturn]] void abandon_launch() {
  void* forgotten;
  switch_stack(&forgotten, host_stack_pointer);
  __builtin_unreachable();
}

// The life of a fiber: it runs threads for as long as the next one has yet to start.
void run_threads() {
  for (;;) {
    try {
      body(arguments);
    } catch (...) {
      failure = std::current_exception();
    }
    if (failure) abandon_launch();
    Fiber* own = std::exchange(threads[running].fiber, nullptr);
    warps[running / kWarpSize].alive &= ~(1u << lane());
    fruitless_spins = 0;

    const int next = next_thread();
    if (next != kNobody && !threads[next].fiber) {
      enter(next, own);
      continue;
    }
    idle_fibers.push_back(own);
    switch_stack(&own->stack_pointer, next == kNobody
                                          ? host_stack_pointer
                                          : enter(next, threads[next].fiber)->stack_pointer);
  }
}

void require_kernel() {
  if (!current_launch) throw std::runtime_error("host code called a function meant for kernels");
}

// Joins one of the warp's waiting sets, and returns the lane's result once it may go on.
uint64_t wait_in(uint32_t Warp::* set, const Offer& offer = {}) {
  Warp& warp = warps[running / kWarpSize];
  Offer& own = warp.offers[lane()] = offer;
  warp.*set |= 1u << lane();
  wait();
  return own.result;
}

}  // namespace

void prepare_threads(void (*thread_body)(const void*)) {
  body = thread_body;
  arguments = current_launch->arguments.start;
  thread_count = 0;
  for (unsigned z = 0; z < block_size.z; ++z) {
    for (unsigned y = 0; y < block_size.y; ++y) {
      for (unsigned x = 0; x < block_size.x; ++x) threads[thread_count++] = {{x, y, z}, nullptr};
    }
  }
  warp_count = (thread_count + kWarpSize - 1) / kWarpSize;
}

uint64_t run_block() {
  for (unsigned number = 0; number < warp_count; ++number) {
    const uint32_t lanes = (1ull << std::min(kWarpSize, thread_count - number * kWarpSize)) - 1;
    Warp& warp = warps[number];
    warp.alive = warp.ready = lanes;
    warp.exchanging = warp.converging = warp.spinning = 0;
  }
  waits = running = fruitless_spins = 0;
  barrier_site = nullptr;
  votes = 0;
  switch_stack(&host_stack_pointer, enter(next_thread(), idle_fiber())->stack_pointer);
  if (!failure) return waits;

  idle_fibers.clear();
  for (Fiber& fiber : fibers) {
    fiber.restart(run_threads);
    idle_fibers.push_back(&fiber);
  }
  std::rethrow_exception(std::exchange(failure, nullptr));
}

void fail(const char* kind, const std::string& message, Site site, Site other) {
  if (observer) {
    observer->fault({kind, message.c_str(), site, other, true, block_index, thread_index});
  }
  ladder_abort_launch((text(site) + ": " + message + ", in " + current_launch->kernel + ", block " +
                       text(block_index) + ", thread " + text(thread_index))
                          .c_str());
}

unsigned lane() {
  return running % kWarpSize;
}

int barrier(const Site* site, bool vote) {
  require_kernel();
  if (barrier_site && barrier_site != site) {
    fail("barrier-divergence",
         "part of the block waits at this barrier and part at the one on line " +
             std::to_string(barrier_site->line),
         *site, *barrier_site);
  }
  barrier_site = site;
  votes += vote;
  wait();
  return last_votes;
}

uint64_t exchange(Collective collective, uint32_t mask, uint64_t value, unsigned source_lane,
                  Site site) {
  require_kernel();
  if (!(mask >> lane() & 1)) {
    fail("barrier-divergence", "the mask of this warp-level call leaves out the calling lane",
         site);
  }
  return wait_in(&Warp::exchanging, {collective, mask, source_lane, 0, value, 0, site});
}

uint32_t converge(int position) {
  if (!current_launch) return 1;
  Offer offer{};
  offer.position = position;
  return wait_in(&Warp::converging, offer);
}

void spin() {
  if (!current_launch || ++fruitless_spins % kSpinsPerTurn) return;
  if (fruitless_spins > kMaxSpins) {
    fail("unsupported",
         "a loop waits for a write that nothing in its block makes, and the simulator does not "
         "model waiting for a later block",
         current_launch->site);
  }
  wait_in(&Warp::spinning);
}

uint64_t begin_atomic(const void* address, size_t bytes, bool compare_and_swap) {
  if (observer) observer->atomic({address, bytes}, compare_and_swap, __builtin_return_address(0));
  uint64_t value = 0;
  std::memcpy(&value, address, bytes);
  return value;
}

void end_atomic(void* address, size_t bytes, uint64_t value) {
  if (std::memcmp(address, &value, bytes) == 0) return spin();
  std::memcpy(address, &value, bytes);
  fruitless_spins = 0;
}

}  // namespace ladder::sim

using namespace ladder::sim;

extern "C" void ladder_abort_launch(const char* message) {
  failure = std::make_exception_ptr(std::runtime_error(message));
  abandon_launch();
}
