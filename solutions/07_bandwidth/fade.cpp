// The stub's eight operators pass over a whole tensor 20 times, and seven of them allocate. Fused,
// the intermediate values never leave the registers: three tensors are read and one is written.
void fade(at::Tensor a, at::Tensor b, at::Tensor t, at::Tensor out) {
  for (const at::Tensor& each : {a, b, t, out}) {
    TORCH_CHECK(each.is_contiguous() && each.scalar_type() == at::kFloat,
                "every tensor must be contiguous float32");
  }
  const float* from = a.const_data_ptr<float>();
  const float* to = b.const_data_ptr<float>();
  const float* time = t.const_data_ptr<float>();
  float* faded = out.data_ptr<float>();
  for (int64_t i = 0, count = a.numel(); i < count; ++i) {
    const float share = time[i] * time[i] * (3 - 2 * time[i]);
    faded[i] = from[i] + (to[i] - from[i]) * share;
  }
}
