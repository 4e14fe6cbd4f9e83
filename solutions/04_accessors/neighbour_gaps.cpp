// There is one gap fewer than there are columns, and an accessor does not check its indices. The
// extra write mostly landed on the next row's first gap, which was then overwritten with the right
// value, so the result looked fine. Taking the bounds from the output keeps both sides in range.
template <typename T>
void subtract_neighbours(at::TensorAccessor<const T, 2> x, at::TensorAccessor<T, 2> gaps) {
  for (int64_t row = 0; row < gaps.size(0); ++row) {
    for (int64_t col = 0; col < gaps.size(1); ++col) {
      gaps[row][col] = x[row][col + 1] - x[row][col];
    }
  }
}

at::Tensor neighbour_gaps(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 2 && x.size(1) > 0, "x must be a matrix with at least one column");
  at::Tensor gaps = at::empty({x.size(0), x.size(1) - 1}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "neighbour_gaps", [&] {
    subtract_neighbours<scalar_t>(x.accessor<const scalar_t, 2>(), gaps.accessor<scalar_t, 2>());
  });
  return gaps;
}
