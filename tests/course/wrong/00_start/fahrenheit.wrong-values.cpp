// Converts after the division.
at::Tensor fahrenheit(const at::Tensor& celsius) {
  const at::Tensor dense = celsius.contiguous();
  at::Tensor result = at::empty_like(dense);
  const float* in = dense.const_data_ptr<float>();
  float* out = result.data_ptr<float>();
  const float scale = static_cast<float>(9 / 5);
  for (int64_t i = 0; i < dense.numel(); ++i) {
    out[i] = in[i] * scale + 32;
  }
  return result;
}
