// Drives the scheduler without PyTorch, so that it can be cross-compiled and run under emulation.
#include <ladder/scheduler.h>

#include <cstdio>
#include <stdexcept>

using namespace ladder::sim;

double total;

void keep_registers_across_waits(const void*) {
  static constexpr Site site{__FILE__, __LINE__};
  double real = lane();
  uint64_t neighbours = 0;
  for (int round = 0; round < 3; ++round) {
    real += barrier(&site, true);
    neighbours += exchange(Collective::shuffle, ~0u, lane(), lane() ^ 1, site);
  }
  total += real + neighbours;
}

void throw_on_a_fiber(const void* arguments) {
  keep_registers_across_waits(arguments);
  throw std::runtime_error("thrown");
}

int main() {
  const LaunchInfo launch{"kernel", {__FILE__, __LINE__}, {2, 1, 1}, {64, 1, 1}, 0, false, {}};
  try {
    run(launch, throw_on_a_fiber, {64, 0});
  } catch (const std::exception& error) {
    std::printf("%s ", error.what());
  }
  total = 0;
  run(launch, keep_registers_across_waits, {64, 0});
  std::printf("%.0f", total);
}
