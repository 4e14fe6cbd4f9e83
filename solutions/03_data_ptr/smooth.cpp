// The same recurrence, with the operator calls moved out of the loop. item() took care of strides;
// now that is our job. `level` stays in a local, so no step reads back what the last one stored.
at::Tensor smooth(const at::Tensor& x, double decay) {
  TORCH_CHECK(x.dim() == 1, "x must have one dimension, got ", x.sizes());
  const int64_t count = x.size(0), stride = x.stride(0);
  at::Tensor levels = at::empty({count}, x.options());
  const float* in = x.const_data_ptr<float>();
  float* out = levels.data_ptr<float>();
  double level = 0;
  for (int64_t i = 0; i < count; ++i) {
    level = decay * level + in[i * stride];
    out[i] = level;
  }
  return levels;
}
