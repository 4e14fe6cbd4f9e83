// The OpenMP and locking calls of instrumented code, which reach us through `--wrap`.
// Outside one of our teams, each goes on to the real function.
#include <cxxabi.h>
#include <omp.h>
#include <pthread.h>

#include <atomic>

#include "team.h"

namespace at::internal {
void set_thread_num(int);
}

namespace ladder::trace {
namespace {

using Ull = unsigned long long;
using __cxxabiv1::__cxa_guard_abort, __cxxabiv1::__cxa_guard_acquire,
    __cxxabiv1::__cxa_guard_release;

void begin_loop(bool up, uint64_t start, uint64_t end, uint64_t step, uint64_t chunk, bool empty) {
  const uint64_t distance = up ? end - start : start - end, stride = up ? step : -step;
  const uint64_t count = empty ? 0 : (distance - 1) / stride + 1;
  self->loop = {start, end, step, count, chunk, self->number * chunk};
}

template <class Integer>
bool next_chunk(Integer* first, Integer* last) {
  auto& [start, end, step, count, chunk, next] = self->loop;
  if (next >= count) return false;
  *first = start + next * step;
  *last = count - next <= chunk ? end : start + (next + chunk) * step;
  next += chunk * self->team->threads.size();
  return true;
}

void locked(const void* lock) {
  if (!self) return;
  ++self->locks_held;
  self->ordered_by(uintptr_t(lock), true, false);
}

void unlocked(const void* lock) {
  if (!self) return;
  --self->locks_held;
  self->ordered_by(uintptr_t(lock), false, true);
  self->give_way();
}

}  // namespace

// Declares a function of libgomp's or libstdc++'s, and begins our replacement for it.
#define WRAP(result, name, ...)        \
  extern "C" result name(__VA_ARGS__); \
  EXPORT result __wrap_##name(__VA_ARGS__)

EXPORT void __wrap_GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned) {
  run_team(threads, CALLER, [&] { body(data); });
}

WRAP(void, GOMP_barrier) {
  member() ? self->barrier() : GOMP_barrier();
}
WRAP(void, GOMP_loop_end) {
  member() ? self->barrier() : GOMP_loop_end();
}
WRAP(void, GOMP_loop_end_nowait) {
  member() ? void() : GOMP_loop_end_nowait();
}
WRAP(bool, GOMP_single_start) {
  return member() ? self->number == 0 : GOMP_single_start();
}

#define SCHEDULE(kind)                                                                            \
  WRAP(bool, GOMP_loop_##kind##_next, long* first, long* last) {                                  \
    return member() ? next_chunk(first, last) : GOMP_loop_##kind##_next(first, last);             \
  }                                                                                               \
  WRAP(bool, GOMP_loop_ull_##kind##_next, Ull* first, Ull* last) {                                \
    return member() ? next_chunk(first, last) : GOMP_loop_ull_##kind##_next(first, last);         \
  }                                                                                               \
  WRAP(bool, GOMP_loop_##kind##_start, long start, long end, long step, long chunk, long* first,  \
       long* last) {                                                                              \
    if (!member()) return GOMP_loop_##kind##_start(start, end, step, chunk, first, last);         \
    begin_loop(step > 0, start, end, step, chunk, step > 0 ? start >= end : start <= end);        \
    return next_chunk(first, last);                                                               \
  }                                                                                               \
  WRAP(bool, GOMP_loop_ull_##kind##_start, bool up, Ull start, Ull end, Ull step, Ull chunk,      \
       Ull* first, Ull* last) {                                                                   \
    if (!member()) return GOMP_loop_ull_##kind##_start(up, start, end, step, chunk, first, last); \
    begin_loop(up, start, end, step, chunk, up ? start >= end : start <= end);                    \
    return next_chunk(first, last);                                                               \
  }                                                                                               \
  WRAP(void, GOMP_parallel_loop_##kind, void (*body)(void*), void* data, unsigned threads,        \
       long start, long end, long step, long chunk, unsigned flags) {                             \
    if (!self || self->team || omp_in_parallel() || !session->watch_threads) {                    \
      if (self) ++self->nesting;                                                                  \
      GOMP_parallel_loop_##kind(body, data, threads, start, end, step, chunk, flags);             \
      if (self) --self->nesting;                                                                  \
      return;                                                                                     \
    }                                                                                             \
    run_team(threads, CALLER, [&] {                                                               \
      begin_loop(step > 0, start, end, step, chunk, step > 0 ? start >= end : start <= end);      \
      body(data);                                                                                 \
    });                                                                                           \
  }
SCHEDULE(dynamic)
SCHEDULE(guided)
SCHEDULE(nonmonotonic_dynamic)
SCHEDULE(nonmonotonic_guided)

#define SECTION(kind)                            \
  static const char kind##_lock = 0;             \
  WRAP(void, GOMP_##kind##_start) {              \
    GOMP_##kind##_start(), locked(&kind##_lock); \
  }                                              \
  WRAP(void, GOMP_##kind##_end) {                \
    GOMP_##kind##_end(), unlocked(&kind##_lock); \
  }
SECTION(critical)
SECTION(atomic)

WRAP(void, GOMP_critical_name_start, void** name) {
  GOMP_critical_name_start(name), locked(name);
}
WRAP(void, GOMP_critical_name_end, void** name) {
  GOMP_critical_name_end(name), unlocked(name);
}

// `tell` is locked or unlocked. It is told if the call returns nothing, or if `succeeded`.
#define LOCKING(name, Lock, tell)         \
  EXPORT void __wrap_##name(Lock* lock) { \
    name(lock), tell(lock);               \
  }
#define LOCKING_IF(name, Lock, succeeded, tell) \
  EXPORT int __wrap_##name(Lock* lock) {        \
    const int result = name(lock);              \
    if (succeeded) tell(lock);                  \
    return result;                              \
  }
LOCKING(omp_set_lock, omp_lock_t, locked)
LOCKING(omp_unset_lock, omp_lock_t, unlocked)
LOCKING(omp_set_nest_lock, omp_nest_lock_t, locked)
LOCKING(omp_unset_nest_lock, omp_nest_lock_t, unlocked)
LOCKING_IF(omp_test_lock, omp_lock_t, result, locked)
LOCKING_IF(omp_test_nest_lock, omp_nest_lock_t, result, locked)
LOCKING_IF(pthread_mutex_lock, pthread_mutex_t, result == 0, locked)
LOCKING_IF(pthread_mutex_trylock, pthread_mutex_t, result == 0, locked)
LOCKING_IF(pthread_mutex_unlock, pthread_mutex_t, result == 0, unlocked)
LOCKING_IF(pthread_rwlock_rdlock, pthread_rwlock_t, result == 0, locked)
LOCKING_IF(pthread_rwlock_wrlock, pthread_rwlock_t, result == 0, locked)
LOCKING_IF(pthread_rwlock_unlock, pthread_rwlock_t, result == 0, unlocked)

// The first use of a function's static variable, and std::call_once.
LOCKING_IF(__cxa_guard_acquire, __cxxabiv1::__guard, result, locked)
LOCKING(__cxa_guard_release, __cxxabiv1::__guard, unlocked)
LOCKING(__cxa_guard_abort, __cxxabiv1::__guard, unlocked)

EXPORT int __wrap_pthread_once(pthread_once_t* once, void (*initialise)()) {
  locked(once);
  const int result = pthread_once(once, initialise);
  unlocked(once);
  return result;
}

// The stable ABI's parallel_for, whose threads would otherwise start inside libtorch, unwatched.
WRAP(int32_t, torch_parallel_for, int64_t begin, int64_t end, int64_t grain,
     void (*body)(int64_t, int64_t, void*), void* data) {
  grain = traced_grain(end - begin, grain, CALLER);
  if (!self || self->team || grain != 1 || end - begin < 2) {
    return torch_parallel_for(begin, end, grain, body, data);
  }
  std::atomic<int32_t> error = 0;
  run_team(0, CALLER, [&] {
    const int64_t chunk = (end - begin - 1) / omp_get_num_threads() + 1;
    const int64_t first = begin + omp_get_thread_num() * chunk;
    at::internal::set_thread_num(omp_get_thread_num());
    try {
      if (first < end) body(first, std::min(end, first + chunk), data);
    } catch (...) {
      error = 1;
    }
    at::internal::set_thread_num(0);
  });
  return error;
}

}  // namespace ladder::trace
