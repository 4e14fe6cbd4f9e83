int64_t first_largest(const at::Tensor& x) {
  using Best = std::pair<float, int64_t>;
  const auto in = x.accessor<const float, 1>();
  const auto better = [](Best a, Best b) { return b.first > a.first ? b : a; };
  const auto search = [&](int64_t begin, int64_t end, Best best) {
    for (int64_t i = begin; i < end; ++i) best = better(best, {in[i], i});
    return best;
  };
  return at::parallel_reduce(0, in.size(0), 32768, Best{0, 0}, search, better).second;
}
