// A running total is the one before it plus one block, so start from a copy of that one. Every
// row of x is then added exactly once, and twice the rows take twice the time, not four times.
at::Tensor block_totals(const at::Tensor& x, int64_t block, bool cumulative) {
  TORCH_CHECK(x.dim() == 2 && block >= 1, "x must be a matrix, and block at least 1");
  at::Tensor totals = at::zeros({(x.size(0) + block - 1) / block, x.size(1)}, x.options());
  for (int64_t i = 0; i < totals.size(0); ++i) {
    at::Tensor total = totals[i];
    if (cumulative && i > 0) total.copy_(totals[i - 1]);
    const int64_t end = std::min((i + 1) * block, x.size(0));
    for (int64_t row = i * block; row < end; ++row) {
      total += x[row];
    }
  }
  return totals;
}
