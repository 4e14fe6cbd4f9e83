// The simplest loops that reach this machine's limits. No real kernel should beat them.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include "streaming.h"

constexpr int64_t kFloatsPerThread = 32768;
constexpr int64_t kStep = 4 * kLanes<float>;

// Sums `count` floats, reading in several places at once, which keeps more requests in flight.
float sum_streams(const float* x, int64_t count, int64_t streams) {
  const int64_t length = count / streams / kStep * kStep;
  Vector<float> totals[4] = {};
  for (int64_t i = 0; i < length; i += kStep) {
    for (int64_t s = 0; s < streams; ++s) {
      for (int k = 0; k < 4; ++k) totals[k] += load(x + s * length + i + k * kLanes<float>);
    }
  }
  float total = sum_lanes<float>(totals[0] + totals[1] + totals[2] + totals[3]);
  for (int64_t i = streams * length; i < count; ++i) total += x[i];
  return total;
}

double read_all(const at::Tensor& x, int64_t streams) {
  TORCH_CHECK(x.is_contiguous() && streams >= 1, "x must be contiguous, and streams at least 1");
  const float* data = x.const_data_ptr<float>();
  auto sum = [&](int64_t begin, int64_t end, double) {
    return sum_streams(data + begin, end - begin, streams);
  };
  return at::parallel_reduce(0, x.numel(), kFloatsPerThread, 0.0, sum, std::plus<>());
}

void copy_all(const at::Tensor& x, const at::Tensor& out, bool streaming) {
  TORCH_CHECK(x.is_contiguous() && out.is_contiguous() && x.numel() == out.numel(),
              "x and out must be contiguous and of one size");
  const float* from = x.const_data_ptr<float>();
  float* to = out.data_ptr<float>();
  at::parallel_for(0, x.numel(), kFloatsPerThread, [&](int64_t i, int64_t end) {
    for (const int64_t head = i + count_before_line(to + i, end - i); i < head; ++i)
      to[i] = from[i];
    for (; i + kLanes<float> <= end; i += kLanes<float>) {
      __builtin_prefetch(from + i + 512);
      streaming ? stream(to + i, load(from + i)) : store(to + i, load(from + i));
    }
    for (; i < end; ++i) to[i] = from[i];
    finish_streaming();
  });
}

// Runs independent chains of multiply-adds, enough to keep every arithmetic unit busy, on every
// thread. Returns how many float32 operations that was.
int64_t multiply_add(int64_t steps, double scale) {
  constexpr int kChains = kVectorBytes == 64 ? 24 : 12;
  const int64_t threads = at::get_num_threads();
  at::parallel_for(0, threads, 1, [&](int64_t, int64_t) {
    const Vector<float> factor = splat<float>(scale);
    Vector<float> chains[kChains], total{};
    for (int k = 0; k < kChains; ++k) chains[k] = splat<float>(k);
    for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 24
      for (int k = 0; k < kChains; ++k) chains[k] = chains[k] * factor + factor;
    }
    for (int k = 0; k < kChains; ++k) total += chains[k];
    // Unless the result is used, the compiler deletes the loop.
    [[maybe_unused]] volatile float used = sum_lanes<float>(total);
  });
  return threads * steps * kChains * kLanes<float> * 2;
}

TORCH_LIBRARY(ceilings, m) {
  m.def("read(Tensor x, int streams) -> float", read_all);
  m.def("copy(Tensor x, Tensor(a!) out, bool streaming) -> ()", copy_all);
  m.def("multiply_add(int steps, float scale) -> int", multiply_add);
}
