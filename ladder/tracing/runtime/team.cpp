#include "team.h"

#include <omp.h>

extern "C" void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);

namespace ladder::trace {
namespace {

// A thread that spins on a flag loses its turn after this many basic blocks.
constexpr uint32_t kTimeSlice = 1 << 16;
// Turns also change after a lock or an atomic, this many times in each parallel region.
constexpr int kInterleavings = 256;

Thread host;
int interleavings_left = 0;
bool region_logged = false;  // the next team is a parallel_for's, which has logged itself

void log_region(uintptr_t caller, bool parallel, int64_t length) {
  int64_t& longest = session->regions[{session->sites.intern(host.frame, caller), parallel}];
  longest = std::max(longest, length);
}

void await_turn(Thread& thread, std::unique_lock<std::mutex>& lock) {
  thread.woken.wait(lock, [&] { return thread.team->turn == thread.number; });
}

// Turns go downwards. Thread 0 is last because it usually does the set-up that others must wait
// for.
void pass_turn(Thread& thread) {
  Team& team = *thread.team;
  std::unique_lock lock(team.mutex);
  auto can_run = [](Thread& other) { return !other.waiting && !other.done; };
  if (std::ranges::none_of(team.threads, can_run)) {
    for (Thread& other : team.threads) other.waiting = false;
    team.last_barrier = ++session->time;
    team.turn = 0;
    if (std::ranges::none_of(team.threads, can_run)) return;
  }
  do {
    team.turn = (team.turn ? team.turn : team.threads.size()) - 1;
  } while (!can_run(team.threads[team.turn]));
  team.threads[team.turn].woken.notify_one();
  if (!thread.done) await_turn(thread, lock);
}

void join(Team& team, uint32_t frame, const std::function<void()>& body) {
  std::unique_lock lock(team.mutex);
  if (team.threads.empty()) {
    team.threads.resize(omp_get_num_threads());
    team.turn = team.threads.size() - 1;
  }
  Thread& thread = team.threads[omp_get_thread_num()];
  thread.team = &team;
  thread.number = omp_get_thread_num();
  thread.clock.resize(team.threads.size());
  thread.frame = frame;
  await_turn(thread, lock);
  lock.unlock();
  watcher = self = &thread;
  body();
  watcher = self = nullptr;
  thread.done = true;
  pass_turn(thread);
}

void parallel(unsigned threads, const std::function<void()>& body) {
  using Body = std::function<void()>;
  GOMP_parallel([](void* data) { (*(Body*)data)(); }, (void*)&body, threads, 0);
}

}  // namespace

void Thread::access(Span span, Op op, uint32_t site, bool aligned) {
  const Access now{site, op, number, session->time};
  const Buffer* buffer = session->buffer_for(span, site);
  // g++ says "aligned" of 16 bytes whose type needs only 8.
  const size_t alignment = aligned ? std::min<size_t>(span.bytes, 8) : 1;
  // Memory without gaps is someone else's, and may have been put to another use.
  if (buffer && buffer->gap && !session->admit(now, span, alignment, *buffer)) return;
  if (!team) return;
  const Access rival = session->shadow
                           .visit(span, now,
                                  [&](Access earlier) {
                                    return earlier.time < team->last_barrier ||
                                           earlier.thread == number ||
                                           earlier.time < clock[earlier.thread];
                                  })
                           .rival;
  if (rival.site) session->report({"data-race", now, span, buffer, rival});
}

void Thread::basic_block(uintptr_t) {
  if (team && !locks_held && ++blocks_run % kTimeSlice == 0) pass_turn(*this);
}

void Thread::ordered_by(uintptr_t address, bool acquires, bool releases) {
  if (!team) return;
  Clock& shared = team->released[address];
  shared.resize(clock.size());
  clock[number] = ++session->time;
  for (size_t i = 0; i < clock.size(); ++i) {
    const uint32_t latest = std::max(clock[i], shared[i]);
    if (acquires) clock[i] = latest;
    if (releases) shared[i] = latest;
  }
}

// Left to run, one thread would empty any work queue, and would seem through any lock to precede
// all of the next.
void Thread::give_way() {
  if (!team || locks_held || !interleavings_left) return;
  --interleavings_left;
  pass_turn(*this);
}

void Thread::barrier() {
  waiting = true;
  pass_turn(*this);
}

void run_team(unsigned threads, uintptr_t caller, const std::function<void()>& body) {
  if (!self) return parallel(threads, body);
  if (self->team || omp_in_parallel()) {
    ++self->nesting;
    parallel(1, body);
    --self->nesting;
    return;
  }
  if (!std::exchange(region_logged, false)) log_region(caller, threads != 1, 0);
  if (!session->watch_threads) return parallel(threads, body);
  Team team;
  interleavings_left = kInterleavings;
  team.last_barrier = ++session->time;
  parallel(threads, [&] { join(team, host.frame, body); });
  watcher = self = &host;
}

void watch_host(bool on) {
  watcher = self = on ? &host : nullptr;
  host.frame = 0;
}

int64_t traced_grain(int64_t length, int64_t grain, uintptr_t caller) {
  if (!self || self->team || omp_in_parallel() || length < 1 || grain < 0) return grain;
  log_region(caller, length > std::max<int64_t>(grain, 1), length);
  // These two ask for one thread whatever the input, and the code may rely on that.
  if (grain != length && grain < INT32_MAX) grain = 1;
  region_logged = length > grain;
  return grain;
}

EXPORT int64_t ladder_trace_grain(int64_t length, int64_t grain) {
  return traced_grain(length, grain, CALLER);
}

}  // namespace ladder::trace
