// Copies the elements, but into a new tensor that only `target` knows of.
at::Tensor last_row_first(const at::Tensor& x) {
  at::Tensor flipped = at::empty(x.sizes(), x.options());
  for (int64_t row = 0; row < x.size(0); ++row) {
    at::Tensor target = flipped[row];
    target = x[x.size(0) - 1 - row].clone();
  }
  return flipped;
}
