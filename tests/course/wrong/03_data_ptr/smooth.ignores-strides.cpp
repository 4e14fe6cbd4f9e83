// Takes it for granted that a vector's elements are neighbours.
at::Tensor smooth(const at::Tensor& x, double decay) {
  at::Tensor levels = at::empty({x.size(0)}, x.options());
  const float* in = x.const_data_ptr<float>();
  float* out = levels.data_ptr<float>();
  double level = 0;
  for (int64_t i = 0; i < x.size(0); ++i) {
    level = decay * level + in[i];
    out[i] = level;
  }
  return levels;
}
