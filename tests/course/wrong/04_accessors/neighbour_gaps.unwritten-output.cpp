// Takes one off a bound that was already one shorter.
at::Tensor neighbour_gaps(const at::Tensor& x) {
  at::Tensor gaps = at::empty({x.size(0), x.size(1) - 1}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "neighbour_gaps", [&] {
    const auto in = x.accessor<const scalar_t, 2>();
    auto out = gaps.accessor<scalar_t, 2>();
    for (int64_t row = 0; row < out.size(0); ++row) {
      for (int64_t col = 0; col < out.size(1) - 1; ++col) {
        out[row][col] = in[row][col + 1] - in[row][col];
      }
    }
  });
  return gaps;
}
