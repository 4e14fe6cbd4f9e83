#include "fiber.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

#if defined(__x86_64__)
constexpr int kFrameWords = 8, kReturnWord = 6;
asm(R"(.text
.p2align 4
.globl ladder_switch_stack
ladder_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");
#elif defined(__aarch64__)
// Returns through x16 so that a new fiber starts with a null link register, where unwinding stops.
constexpr int kFrameWords = 20, kReturnWord = 11;
asm(R"(.text
.p2align 4
.globl ladder_switch_stack
ladder_switch_stack:
  sub sp, sp, #160
  stp x19, x20, [sp]
  stp x21, x22, [sp, #16]
  stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]
  stp x27, x28, [sp, #64]
  stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp]
  ldp x21, x22, [sp, #16]
  ldp x23, x24, [sp, #32]
  ldp x25, x26, [sp, #48]
  ldp x27, x28, [sp, #64]
  ldp x29, x16, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  add sp, sp, #160
  mov x30, xzr
  ret x16
)");
#else
#error "The CUDA simulator needs an x86-64 or 64-bit Arm processor"
#endif

namespace ladder::sim {

constexpr size_t kStackBytes = 640 << 10;  // CUDA allows a thread 512 KiB of local memory
constexpr size_t kGuardBytes = 64 << 10;

Fiber::Fiber(size_t number) {
  void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, kGuardBytes, PROT_NONE);
  // Staggered, or the tops of all the stacks would compete for the same few cache sets.
  stack = {static_cast<char*>(memory) + kGuardBytes, kStackBytes - number * 320 % kGuardBytes};
}

void Fiber::restart(void (*entry)()) {
  // Abandoned frames would leave AddressSanitizer's red zones behind.
  static const auto unpoison = reinterpret_cast<void (*)(const void*, size_t)>(
      dlsym(RTLD_DEFAULT, "__asan_unpoison_memory_region"));
  if (unpoison) unpoison(stack.start, stack.bytes);

  auto* frame =
      reinterpret_cast<uintptr_t*>(reinterpret_cast<uintptr_t>(stack.start) + stack.bytes) -
      kFrameWords;
  std::fill_n(frame, kFrameWords, 0);
  frame[kReturnWord] = reinterpret_cast<uintptr_t>(entry);
  stack_pointer = frame;
}

}  // namespace ladder::sim
