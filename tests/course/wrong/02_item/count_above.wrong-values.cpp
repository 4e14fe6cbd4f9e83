// Reads each element as an integer, which drops its fraction.
at::Tensor count_above(const at::Tensor& x, double limit) {
  at::Tensor counts = at::zeros({x.size(0)}, at::kLong);
  for (int64_t row = 0; row < x.size(0); ++row) {
    int64_t count = 0;
    for (int64_t col = 0; col < x.size(1); ++col) {
      if (x[row][col].item<int64_t>() > limit) ++count;
    }
    counts[row] = count;
  }
  return counts;
}
