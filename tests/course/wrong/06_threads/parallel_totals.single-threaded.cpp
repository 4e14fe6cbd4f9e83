at::Tensor parallel_totals(const at::Tensor& x) {
  const auto in = x.accessor<const int64_t, 1>();
  at::Tensor totals = at::empty({x.size(0)}, x.options());
  auto out = totals.accessor<int64_t, 1>();
  int64_t sum = 0;
  for (int64_t i = 0; i < in.size(0); ++i) out[i] = sum += in[i];
  return totals;
}
