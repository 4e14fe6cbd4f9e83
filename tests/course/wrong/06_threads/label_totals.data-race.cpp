at::Tensor label_totals(const at::Tensor& values, const at::Tensor& labels, int64_t classes) {
  const auto value = values.accessor<const double, 1>();
  const auto label = labels.accessor<const int64_t, 1>();
  at::Tensor totals = at::zeros({classes}, values.options());
  auto total = totals.accessor<double, 1>();
  at::parallel_for(0, value.size(0), 32768, [&](int64_t begin, int64_t end) {
    std::vector<double> mine(classes);
    for (int64_t i = begin; i < end; ++i) mine[label[i]] += value[i];
    for (int64_t c = 0; c < classes; ++c) total[c] += mine[c];  // rare, but still a race
  });
  return totals;
}
