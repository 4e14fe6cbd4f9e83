// Nothing dangles now, but the last line rebinds a handle where it should copy.
void accumulate(at::Tensor total, const at::Tensor& x) {
  at::Tensor dense_total = total.contiguous();
  const at::Tensor dense_x = x.contiguous();
  float* sums = dense_total.data_ptr<float>();
  const float* values = dense_x.const_data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); ++i) {
    sums[i] += values[i];
  }
  total = dense_total;
}
