// Indexing with both strides reads any view in place; a named contiguous copy would be right too.
// The extremes start from the row's first element, because 0 may lie outside the row's range.
at::Tensor row_ranges(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 2 && x.size(1) > 0, "x must be a matrix with at least one column");
  const int64_t rows = x.size(0), cols = x.size(1);
  const int64_t row_stride = x.stride(0), col_stride = x.stride(1);
  at::Tensor ranges = at::empty({rows}, x.options());
  const float* in = x.const_data_ptr<float>();
  float* out = ranges.data_ptr<float>();
  for (int64_t row = 0; row < rows; ++row) {
    const float* values = in + row * row_stride;
    float lowest = values[0], highest = values[0];
    for (int64_t col = 1; col < cols; ++col) {
      lowest = std::min(lowest, values[col * col_stride]);
      highest = std::max(highest, values[col * col_stride]);
    }
    out[row] = highest - lowest;
  }
  return ranges;
}
