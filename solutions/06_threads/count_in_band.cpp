// An atomic addition takes the counter's cache line from the other cores, and is slow even on one.
// Count in a local variable, which lives in a register, and touch the atomic once for each chunk.
#include <atomic>

int64_t count_in_band(const at::Tensor& x, double low, double high) {
  const auto in = x.accessor<const float, 1>();
  std::atomic<int64_t> count = 0;
  at::parallel_for(0, in.size(0), 32768, [&](int64_t begin, int64_t end) {
    int64_t mine = 0;
    for (int64_t i = begin; i < end; ++i) mine += (low <= in[i]) & (in[i] < high);
    count += mine;
  });
  return count;
}
