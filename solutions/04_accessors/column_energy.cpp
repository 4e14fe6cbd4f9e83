// Finishing one column at a time used one element of every cache line that it fetched. With rows
// outermost, all the columns advance together and x is read in the order it is stored. The totals
// then live in the output, which is small enough to stay in the cache and must start from zero.
template <typename T>
void add_squares(at::TensorAccessor<const T, 2> x, at::TensorAccessor<T, 1> energy) {
  for (int64_t row = 0; row < x.size(0); ++row) {
    for (int64_t col = 0; col < x.size(1); ++col) {
      energy[col] += x[row][col] * x[row][col];
    }
  }
}

at::Tensor column_energy(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 2, "x must have shape [rows, cols], got ", x.sizes());
  at::Tensor energy = at::zeros({x.size(1)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "column_energy", [&] {
    add_squares<scalar_t>(x.accessor<const scalar_t, 2>(), energy.accessor<scalar_t, 1>());
  });
  return energy;
}
