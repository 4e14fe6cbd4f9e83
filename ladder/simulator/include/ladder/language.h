// CUDA's keywords, and what translate() turns launches, kernels and variables into.
#pragma once

#include <cuda_runtime.h>

#include <exception>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__ __align__

// Constant as far as one thread can tell, which also keeps them out of a trace of its accesses.
#pragma GCC visibility push(default)
extern const uint3 threadIdx asm("ladder_thread_index");
extern const uint3 blockIdx asm("ladder_block_index");
extern const uint3 blockDim asm("ladder_block_size");
extern const uint3 gridDim asm("ladder_grid_size");
#pragma GCC visibility pop
constexpr int warpSize = ladder::sim::kWarpSize;

namespace ladder::sim {

// As in nvcc, kernel<<<configuration>>>(arguments) sets the configuration aside and then calls the
// kernel, so overloads, conversions and default arguments need no help:
//     Launch(site, configuration) ? void() : kernel(arguments)
struct Launch {
  static inline thread_local Launch* pending = nullptr;

  Launch(Site site, dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr)
      : info{nullptr, site, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes,
             !stream, {}},
        outer(std::exchange(pending, this)) {}

  __attribute__((noinline)) ~Launch() noexcept(false) {
    pending = outer;
    TORCH_CHECK(info.kernel || std::uncaught_exceptions(), info.site.file, ":", info.site.line,
                ": what is launched here is not marked __global__, or is marked by a macro from "
                "another file, which the simulator does not model");
  }

  explicit operator bool() const { return false; }

  LaunchInfo info;
  Launch* outer;
};

// A kernel's body becomes a closure over its parameters, and each thread runs a copy:
//     Kernel(__func__, launch bounds) = [=]() mutable { body };
struct Kernel {
  Kernel(const char* name, unsigned max_threads = kMaxThreadsPerBlock, int = 0, int = 0)
      : name(name), max_threads(max_threads) {}

  template <typename Body>
  void operator=(const Body& body) const {
    launch(run_thread<Body>, {&body, sizeof body});
  }

  template <typename Body>
#ifdef __SANITIZE_THREAD__
  __attribute__((flatten))  // g++ does not trace a struct that is passed to a call or returned
#endif
  static void run_thread(const void* body) {
    Body copy = *static_cast<const Body*>(body);
    copy();
  }

  __attribute__((noinline)) void launch(void (*thread_body)(const void*), Range arguments) const {
    TORCH_CHECK(Launch::pending && !Launch::pending->info.kernel, name,
                " is a kernel: call it with <<<blocks, threads>>>");
    LaunchInfo& info = Launch::pending->info;
    info.kernel = name;
    info.arguments = arguments;
    const Rejection rejection = run(info, thread_body, {max_threads, dynamic_shared_allowance});
    if (!rejection.reason) return;
    set_error(rejection.shared_memory ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration,
              rejection.reason);
    // On a GPU, PyTorch's next operation would raise the error that nobody asked for.
    if (!module_checks_errors) check(last_error);
  }

  const char* name;
  unsigned max_threads;
};

template <typename T>
bool declared(Space space, const char* name, T& variable) {
  declare(space, name, {(const void*)&variable, sizeof variable});
  return true;
}

// Older kernels count on a warp's lanes moving in step through volatile memory. In
//     shared[i] += Lockstep{line} = value;
// every lane reads before any writes, and all have written before any goes on.
struct Lockstep {
  template <typename T>
  auto operator=(T&& value) const {
    auto copy = value;
    converge(2 * line);
    return copy;
  }
  ~Lockstep() { converge(2 * line + 1); }

  int line;
};

// Declared so that only a call which survives into the binary stops the build.
__attribute__((error("the simulator does not model inline PTX (asm)"))) void inline_ptx();

}  // namespace ladder::sim

// A __shared__ declaration becomes a typedef of LADDER_TYPE(name), followed by one of these.
// The name is a constant reference, so lambdas do not copy the array and using it loads nothing.
#define LADDER_TYPE(name) name##_ladder_type
#define LADDER_SHARED(name)                                                \
  static ::ladder::sim::Padded<name##_ladder_type> name##_ladder_storage;  \
  static constexpr name##_ladder_type& name = name##_ladder_storage.value; \
  [[maybe_unused]] const bool name##_ladder_declared =                     \
      ::ladder::sim::declared(::ladder::sim::Space::shared, #name, name)
#define LADDER_DYNAMIC_SHARED(name)                  \
  [[maybe_unused]] static name##_ladder_type& name = \
      *reinterpret_cast<name##_ladder_type*>(::ladder::sim::dynamic_shared.value)
#define LADDER_VARIABLE(space, name)                          \
  [[maybe_unused]] static const bool name##_ladder_declared = \
      ::ladder::sim::declared(::ladder::sim::Space::space, #name, name)
