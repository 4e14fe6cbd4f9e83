// The count lives in a plain C++ integer, which costs no operator calls, and goes into the tensor
// once a row. item<double>() reads any floating-point dtype without losing digits.
at::Tensor count_above(const at::Tensor& x, double limit) {
  TORCH_CHECK(x.dim() == 2, "x must have shape [rows, cols], got ", x.sizes());
  at::Tensor counts = at::zeros({x.size(0)}, at::kLong);
  for (int64_t row = 0; row < x.size(0); ++row) {
    const at::Tensor values = x[row];
    int64_t count = 0;
    for (int64_t col = 0; col < x.size(1); ++col) {
      if (values[col].item<double>() > limit) ++count;
    }
    counts[row] = count;
  }
  return counts;
}
