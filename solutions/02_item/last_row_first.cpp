// `target = source` made the variable a handle to another tensor, and wrote nothing. copy_()
// always writes elements. `flipped[row] = source` would too, as its left side has no name.
at::Tensor last_row_first(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 2, "x must have shape [rows, cols], got ", x.sizes());
  at::Tensor flipped = at::empty(x.sizes(), x.options());
  for (int64_t row = 0; row < x.size(0); ++row) {
    const at::Tensor source = x[x.size(0) - 1 - row];
    at::Tensor target = flipped[row];
    target.copy_(source);
  }
  return flipped;
}
