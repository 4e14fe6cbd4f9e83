// Exits with 0 if the helpers in kernels/common are right on the instruction set it is built for.
#include <cassert>
#include <numeric>
#include <vector>

#include "lanes.h"
#include "streaming.h"

template <typename T>
void test_helpers() {
  constexpr int64_t kCount = 1000, n = kLanes<T>;
  std::vector<T> ramp(kCount), out(kCount);
  std::iota(ramp.begin(), ramp.end(), 0);

  store(&out[1], load(&ramp[3]) * splat<T>(2));
  for (int i = 0; i < n; ++i) assert(out[1 + i] == 2 * (3 + i));
  assert(out[0] == 0 && out[1 + n] == 0);
  assert(sum_lanes<T>(gather<T>([&](int lane) { return ramp[2 * lane]; })) == n * (n - 1));
  assert((sum_lanes<T, 2>(load<T, 2>(&ramp[5])) == 11));
  for (int i = 0; i < n; ++i) assert(bits(load(&ramp[0]) == T(i)) == 1u << i);

  for (int64_t begin = 0; begin < 20; ++begin) {
    const int64_t end = kCount - 50 * begin;
    out.assign(kCount, -1);
    stream_through_buffer(out.data(), begin, end, [&](int64_t first, int64_t last, T* to) {
      std::copy(ramp.data() + first, ramp.data() + last, to);
    });
    for (int64_t i = 0; i < kCount; ++i) assert(out[i] == (begin <= i && i < end ? i : -1));
  }
}

int main() {
  test_helpers<float>();
  test_helpers<double>();
}
