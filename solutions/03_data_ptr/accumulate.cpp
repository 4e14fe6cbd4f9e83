// The helper's copy had a name, but the name ended with the helper, so its pointer dangled. The
// copies must live in the function that uses the pointers. That alone still loses the write when
// `total` is strided, so the result is copied back.
void accumulate(at::Tensor total, const at::Tensor& x) {
  TORCH_CHECK(total.sizes() == x.sizes(), "total and x must have the same shape");
  at::Tensor dense_total = total.contiguous();
  const at::Tensor dense_x = x.contiguous();
  float* sums = dense_total.data_ptr<float>();
  const float* values = dense_x.const_data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); ++i) {
    sums[i] += values[i];
  }
  if (!total.is_contiguous()) total.copy_(dense_total);
}
