// Checks a launch, walks its grid, and keeps track of the memory that kernels declare.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "runtime.h"

namespace ladder::sim {

Index thread_index, block_index, block_size, grid_size;
Padded<char[kMaxSharedBytes]> dynamic_shared;

namespace {

using std::to_string;

constexpr uint64_t kMaxThreadsPerLaunch = 1 << 26, kMaxWaitsPerLaunch = 1ull << 32;
constexpr uint64_t kWaitsToJudgeBy = 1 << 22;

struct Variable {
  Space space;
  const char* name;
  Range range;
};

std::mutex one_launch_at_a_time;
int launch_count = 0;
std::vector<Variable> file_scope_variables;
std::vector<const void*> shared_in_block;
size_t shared_bytes_used, shared_bytes_allowed;

double volume(Index size) {
  return double(size.x) * size.y * size.z;
}

bool exceeds(Index size, Index limit) {
  return size.x > limit.x || size.y > limit.y || size.z > limit.z;
}

std::string too_much_shared(size_t bytes, size_t allowed) {
  return "a block needs " + to_string(bytes) + " bytes of shared memory, and the limit is " +
         to_string(allowed);
}

std::string shape_problem(const LaunchInfo& launch, unsigned allowed_threads) {
  if (volume(launch.grid) == 0) {
    return "the grid " + text(launch.grid) + " has no blocks; return early on empty input";
  }
  if (volume(launch.block) == 0) return "the block " + text(launch.block) + " has no threads";
  if (volume(launch.block) > allowed_threads) {
    return "the block " + text(launch.block) + " has more than " + to_string(allowed_threads) +
           (allowed_threads < kMaxThreadsPerBlock ? " threads, its __launch_bounds__" : " threads");
  }
  if (exceeds(launch.block, kMaxBlock)) {
    return "the block " + text(launch.block) + " exceeds " + text(kMaxBlock);
  }
  if (exceeds(launch.grid, kMaxGrid)) {
    return "the grid " + text(launch.grid) + " exceeds " + text(kMaxGrid);
  }
  return {};
}

void report(const char* kind, const std::string& message, Site site) {
  if (observer) observer->fault({kind, message.c_str(), site, {}, false, {}, {}});
}

void refuse_if_over(uint64_t most_blocks, const LaunchInfo& launch) {
  const uint64_t blocks = volume(launch.grid), threads = volume(launch.block);
  if (blocks <= most_blocks) return;
  const std::string message =
      "a launch of " + to_string(blocks) + " blocks of " + to_string(threads) +
      " threads is too large to simulate; " + to_string(most_blocks) + " such blocks (" +
      to_string(most_blocks * threads) + " threads) would do, so try an input at least " +
      to_string((blocks + most_blocks - 1) / most_blocks) + " times smaller";
  report("unsupported", message, launch.site);
  throw std::runtime_error(text(launch.site) + ": " + message);
}

// All ones is NaN or -1, so that reading what nobody wrote is wrong in the same way every time.
void reset_shared(const char* name, Range range) {
  std::memset(const_cast<void*>(range.start), 0xff, range.bytes);
  if (observer) observer->declare(Space::shared, name, range);
}

void begin_block(Index index) {
  block_index = index;
  if (observer) observer->block_begin(index);
  shared_in_block.clear();
  shared_bytes_used = current_launch->dynamic_shared_bytes;
  reset_shared("dynamic shared memory", {dynamic_shared.value, shared_bytes_used});
  for (const auto& [space, name, range] : file_scope_variables) {
    if (space == Space::shared) reset_shared(name, range);
  }
}

struct LaunchScope {
  explicit LaunchScope(const LaunchInfo& launch) {
    current_launch = &launch;
    grid_size = launch.grid;
    block_size = launch.block;
    if (!observer) return;
    observer->launch_begin(launch);
    for (const auto& [space, name, range] : file_scope_variables) {
      if (space != Space::shared) observer->declare(space, name, range);
    }
  }
  ~LaunchScope() {
    current_launch = nullptr;
    std::fflush(stdout);
    if (observer) observer->launch_end();
  }
};

}  // namespace

Rejection run(const LaunchInfo& launch, void (*thread_body)(const void*), Allowance allowance) {
  if (current_launch) {
    fail("unsupported", "the simulator does not model dynamic parallelism (a launch in a kernel)",
         launch.site);
  }
  const std::lock_guard lock(one_launch_at_a_time);

  thread_local std::string problem;
  problem = shape_problem(launch, std::min(allowance.threads_per_block, kMaxThreadsPerBlock));
  const bool shared = problem.empty() && launch.dynamic_shared_bytes > allowance.shared_bytes;
  if (shared) problem = too_much_shared(launch.dynamic_shared_bytes, allowance.shared_bytes);
  if (!problem.empty()) {
    report("bad-launch", problem, launch.site);
    problem = text(launch.site) + ": " + problem;
    return {problem.c_str(), shared};
  }
  refuse_if_over(kMaxThreadsPerLaunch / volume(launch.block), launch);

  ++launch_count;
  const LaunchScope scope(launch);
  if (launch.default_stream) {
    report("default-stream",
           "this launch goes to the default stream; pass at::cuda::getCurrentCUDAStream() as the "
           "fourth value in <<< >>>",
           launch.site);
  }
  // Opting in to more dynamic shared memory leaves room for static arrays beside it.
  shared_bytes_allowed =
      allowance.shared_bytes > kDefaultSharedBytes ? kMaxSharedBytes : kDefaultSharedBytes;
  prepare_threads(thread_body);
  uint64_t blocks = 0, waits = 0;
  for (unsigned z = 0; z < launch.grid.z; ++z) {
    for (unsigned y = 0; y < launch.grid.y; ++y) {
      for (unsigned x = 0; x < launch.grid.x; ++x) {
        begin_block({x, y, z});
        waits += run_block();
        ++blocks;
        if (waits > kWaitsToJudgeBy) {
          refuse_if_over(std::max(blocks, kMaxWaitsPerLaunch * blocks / waits), launch);
        }
      }
    }
  }
  return {};
}

void declare(Space space, const char* name, Range range) {
  if (!current_launch) {
    const std::lock_guard lock(one_launch_at_a_time);
    file_scope_variables.push_back({space, name, range});
  } else if (space != Space::shared) {  // a static variable of a kernel, on its first use
    file_scope_variables.push_back({space, name, range});
    if (observer) observer->declare(space, name, range);
  } else if (std::ranges::find(shared_in_block, range.start) == shared_in_block.end()) {
    shared_in_block.push_back(range.start);
    shared_bytes_used += range.bytes;
    if (shared_bytes_used > shared_bytes_allowed) {
      fail("bad-launch", too_much_shared(shared_bytes_used, shared_bytes_allowed),
           current_launch->site);
    }
    reset_shared(name, range);
  }
}

void fence() {
  if (observer) observer->fence();
}

}  // namespace ladder::sim

using namespace ladder::sim;

extern "C" int ladder_launch_count() {
  return launch_count;
}

extern "C" void ladder_observe(Observer* installed) {
  observer = installed;
}

extern "C" void ladder_assert_fail(const char* assertion, const char* file, unsigned line,
                                   const char* function) noexcept {
  const Site site{file, int(line)};
  if (current_launch) {
    fail("device-assert", std::string("device-side assert triggered: ") + assertion, site);
  }
  std::fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, assertion);
  std::abort();
}

extern "C" int32_t ladder_current_stream(int32_t, void** stream) {
  static char current;
  *stream = &current;
  return 0;
}
