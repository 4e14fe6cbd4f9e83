// A three-dimensional accessor takes care of the strides, and the template of the dtype. The loops
// follow the dimensions from left to right, the order in which a contiguous tensor is stored.
template <typename T>
void add_channels(at::TensorAccessor<const T, 3> x, at::TensorAccessor<T, 1> sums) {
  for (int64_t batch = 0; batch < x.size(0); ++batch) {
    for (int64_t channel = 0; channel < x.size(1); ++channel) {
      for (int64_t step = 0; step < x.size(2); ++step) {
        sums[channel] += x[batch][channel][step];
      }
    }
  }
}

at::Tensor channel_sums(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 3, "x must have shape [batch, channels, steps], got ", x.sizes());
  at::Tensor sums = at::zeros({x.size(1)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "channel_sums", [&] {
    add_channels<scalar_t>(x.accessor<const scalar_t, 3>(), sums.accessor<scalar_t, 1>());
  });
  return sums;
}
