int64_t count_in_band(const at::Tensor& x, double low, double high) {
  const auto in = x.accessor<const float, 1>();
  int64_t count = 0;
  at::parallel_for(0, in.size(0), 32768, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) count += (low <= in[i]) & (in[i] < high);
  });
  return count;
}
