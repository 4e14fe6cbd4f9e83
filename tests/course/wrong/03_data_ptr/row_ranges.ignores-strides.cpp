// Uses the stride between rows, but not the one along them.
at::Tensor row_ranges(const at::Tensor& x) {
  at::Tensor ranges = at::empty({x.size(0)}, x.options());
  for (int64_t row = 0; row < x.size(0); ++row) {
    const float* values = x.const_data_ptr<float>() + row * x.stride(0);
    const auto [lowest, highest] = std::minmax_element(values, values + x.size(1));
    ranges.data_ptr<float>()[row] = *highest - *lowest;
  }
  return ranges;
}
