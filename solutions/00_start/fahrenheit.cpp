// 9 and 5 are both integers, so 9 / 5 was 1. One floating-point operand is enough to make it
// a floating-point division. Converting afterwards is too late: the remainder has gone.
at::Tensor fahrenheit(const at::Tensor& celsius) {
  const at::Tensor dense = celsius.contiguous();
  at::Tensor result = at::empty_like(dense);
  const float* in = dense.const_data_ptr<float>();
  float* out = result.data_ptr<float>();
  const float scale = 9.0f / 5;
  for (int64_t i = 0; i < dense.numel(); ++i) {
    out[i] = in[i] * scale + 32;
  }
  return result;
}
