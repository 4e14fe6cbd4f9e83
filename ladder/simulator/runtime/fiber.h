// A stack to run a simulated thread on, and the switch from one stack to another.
#pragma once

#include <ladder/observer.h>

// Saves the callee-saved registers and the stack pointer, and resumes from `resume`.
// swapcontext would do, but for the system call that it makes on every switch.
extern "C" void switch_stack(void** save, void* resume) asm("ladder_switch_stack");

namespace ladder::sim {

struct Fiber {
  explicit Fiber(size_t number);
  // Forgets whatever was running: the next switch to this fiber calls `entry`.
  void restart(void (*entry)());

  Range stack;
  void* stack_pointer;
};

}  // namespace ladder::sim
