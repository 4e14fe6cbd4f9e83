// No dispatch, so float64 is turned away.
at::Tensor channel_sums(const at::Tensor& x) {
  at::Tensor sums = at::zeros({x.size(1)}, x.options());
  const auto in = x.accessor<const float, 3>();
  auto out = sums.accessor<float, 1>();
  for (int64_t batch = 0; batch < in.size(0); ++batch) {
    for (int64_t channel = 0; channel < in.size(1); ++channel) {
      for (int64_t step = 0; step < in.size(2); ++step) out[channel] += in[batch][channel][step];
    }
  }
  return sums;
}
