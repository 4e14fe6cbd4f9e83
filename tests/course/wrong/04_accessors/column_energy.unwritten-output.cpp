// Swaps the loops, but now adds to whatever empty() held.
at::Tensor column_energy(const at::Tensor& x) {
  at::Tensor energy = at::empty({x.size(1)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "column_energy", [&] {
    const auto in = x.accessor<const scalar_t, 2>();
    auto out = energy.accessor<scalar_t, 1>();
    for (int64_t row = 0; row < in.size(0); ++row) {
      for (int64_t col = 0; col < in.size(1); ++col) out[col] += in[row][col] * in[row][col];
    }
  });
  return energy;
}
