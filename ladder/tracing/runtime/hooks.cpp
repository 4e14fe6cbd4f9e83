// What instrumented code calls: g++'s ThreadSanitizer and coverage hooks, and the library
// functions that it is linked to reach through `--wrap`.
#include <malloc.h>

#include <cstdlib>
#include <cstring>

#include "team.h"

namespace ladder::trace {
namespace {

inline void see(const volatile void* address, size_t bytes, Op op, bool aligned, uintptr_t pc) {
  if (!watcher || !bytes) return;
  const uint32_t site = session->sites.intern(watcher->frame, pc);
  watcher->access({uintptr_t(address), bytes}, op, site, aligned);
}

// After a fence, relaxed atomics may be ordering things too.
bool fenced = false;

template <class T>
T atomically(const volatile T* address, Op op, int order, uintptr_t pc, auto operation) {
  see(address, sizeof(T), op, true, pc);
  const T result = operation();
  order = fenced ? __ATOMIC_SEQ_CST : order & 7;  // the higher bits are hints
  if (!self) return result;
  if (order != __ATOMIC_RELAXED) {
    self->ordered_by(uintptr_t(address), order != __ATOMIC_RELEASE, order >= __ATOMIC_RELEASE);
  }
  if (op == Op::atomic || order >= __ATOMIC_RELEASE) self->give_way();
  return result;
}

void forget(void* block) {
  if (watcher && block) session->shadow.forget({uintptr_t(block), malloc_usable_size(block)});
}

}  // namespace

EXPORT void __tsan_init() {}

EXPORT void __tsan_func_entry(void* return_address) {
  if (!watcher) return;
  // The outermost caller is a library, which may start the lanes of one warp from different places.
  const uintptr_t pc = watcher->frame ? uintptr_t(return_address) : 1;
  watcher->frame = session->sites.intern(watcher->frame, pc);
}

EXPORT void __tsan_func_exit() {
  if (watcher) watcher->frame = session->sites.all[watcher->frame].caller;
}

EXPORT void __sanitizer_cov_trace_pc() {
  if (watcher) watcher->basic_block(CALLER);
}

#define PLAIN(bytes)                          \
  EXPORT void __tsan_read##bytes(void* at) {  \
    see(at, bytes, Op::load, true, CALLER);   \
  }                                           \
  EXPORT void __tsan_write##bytes(void* at) { \
    see(at, bytes, Op::store, true, CALLER);  \
  }
PLAIN(1)
PLAIN(2)
PLAIN(4)
PLAIN(8)
PLAIN(16)

EXPORT void __tsan_read_range(void* at, size_t bytes) {
  see(at, bytes, Op::load, false, CALLER);
}
EXPORT void __tsan_write_range(void* at, size_t bytes) {
  see(at, bytes, Op::store, false, CALLER);
}
EXPORT void __tsan_vptr_update(void**, void*) {}
EXPORT void __tsan_atomic_signal_fence(int) {}

EXPORT void __tsan_atomic_thread_fence(int) {
  fenced = true;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

#define UPDATE(bits, T, name, builtin)                                        \
  EXPORT T __tsan_atomic##bits##_##name(volatile T* at, T value, int order) { \
    return atomically(at, Op::atomic, order, CALLER,                          \
                      [&] { return builtin(at, value, __ATOMIC_SEQ_CST); });  \
  }
#define COMPARE(bits, T, name)                                                                    \
  EXPORT int __tsan_atomic##bits##_##name(volatile T* at, T* expected, T value, int order, int) { \
    return atomically(at, Op::compare_swap, order, CALLER, [&] {                                  \
      return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST,            \
                                         __ATOMIC_SEQ_CST);                                       \
    });                                                                                           \
  }
#define ATOMICS(bits, T)                                                              \
  EXPORT T __tsan_atomic##bits##_load(const volatile T* at, int order) {              \
    return atomically(at, Op::compare_swap, order ? __ATOMIC_ACQUIRE : order, CALLER, \
                      [&] { return __atomic_load_n(at, __ATOMIC_SEQ_CST); });         \
  }                                                                                   \
  UPDATE(bits, T, store, __atomic_exchange_n)                                         \
  UPDATE(bits, T, exchange, __atomic_exchange_n)                                      \
  UPDATE(bits, T, fetch_add, __atomic_fetch_add)                                      \
  UPDATE(bits, T, fetch_sub, __atomic_fetch_sub)                                      \
  UPDATE(bits, T, fetch_and, __atomic_fetch_and)                                      \
  UPDATE(bits, T, fetch_or, __atomic_fetch_or)                                        \
  UPDATE(bits, T, fetch_xor, __atomic_fetch_xor)                                      \
  UPDATE(bits, T, fetch_nand, __atomic_fetch_nand)                                    \
  COMPARE(bits, T, compare_exchange_strong)                                           \
  COMPARE(bits, T, compare_exchange_weak)
ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

#define COPY(name)                                                                   \
  EXPORT void* __wrap_##name(void* to, const void* from, size_t bytes) {             \
    see(from, bytes, Op::load, false, CALLER - 1); /* a site apart from the store */ \
    see(to, bytes, Op::store, false, CALLER);                                        \
    return std::memmove(to, from, bytes);                                            \
  }
COPY(memcpy)
COPY(memmove)

EXPORT void* __wrap_memset(void* to, int value, size_t bytes) {
  see(to, bytes, Op::store, false, CALLER);
  return std::memset(to, value, bytes);
}

EXPORT void* __wrap_realloc(void* block, size_t bytes) {
  forget(block);
  return std::realloc(block, bytes);
}

// Every operator delete (plain, array, sized, aligned) is free with arguments that it ignores.
#define FREE(name)                         \
  EXPORT void __wrap_##name(void* block) { \
    forget(block);                         \
    std::free(block);                      \
  }
FREE(free)
FREE(_ZdlPv)
FREE(_ZdaPv)
FREE(_ZdlPvm)
FREE(_ZdaPvm)
FREE(_ZdlPvSt11align_val_t)
FREE(_ZdaPvSt11align_val_t)
FREE(_ZdlPvmSt11align_val_t)
FREE(_ZdaPvmSt11align_val_t)

}  // namespace ladder::trace
