// Two chunks can hold the same label, and then both add into one total. Here each chunk adds into
// a vector of its own, which no other core touches, and the vectors are added up at the end.
#include <vector>

at::Tensor label_totals(const at::Tensor& values, const at::Tensor& labels, int64_t classes) {
  using Totals = std::vector<double>;
  const auto value = values.accessor<const double, 1>();
  const auto label = labels.accessor<const int64_t, 1>();
  const auto add_chunk = [&](int64_t begin, int64_t end, Totals mine) {
    for (int64_t i = begin; i < end; ++i) mine[label[i]] += value[i];
    return mine;
  };
  const auto combine = [&](Totals a, const Totals& b) {
    for (int64_t c = 0; c < classes; ++c) a[c] += b[c];
    return a;
  };
  const Totals sums =
      at::parallel_reduce(0, value.size(0), 32768, Totals(classes), add_chunk, combine);
  at::Tensor totals = at::empty({classes}, values.options());
  std::copy(sums.begin(), sums.end(), totals.mutable_data_ptr<double>());
  return totals;
}
