// The layout suits vectors, but the minimum is still one chain.
at::Tensor nearest_gap(const at::Tensor& queries, const at::Tensor& points) {
  TORCH_CHECK(queries.dim() == 2 && queries.size(1) == 3, "queries must have shape [N, 3]");
  TORCH_CHECK(points.dim() == 2 && points.size(1) == 3, "points must have shape [M, 3]");
  const at::Tensor columns = points.t().contiguous();
  const int64_t m = points.size(0);
  const float *x = columns.const_data_ptr<float>(), *y = x + m, *z = y + m;
  const auto q = queries.accessor<const float, 2>();
  at::Tensor gaps = at::empty({q.size(0)}, queries.options());
  auto gap = gaps.accessor<float, 1>();
  for (int64_t i = 0; i < q.size(0); ++i) {
    float least = INFINITY;
    for (int64_t j = 0; j < m; ++j) {
      const float dx = x[j] - q[i][0], dy = y[j] - q[i][1], dz = z[j] - q[i][2];
      least = std::min(least, dx * dx + dy * dy + dz * dz);
    }
    gap[i] = least;
  }
  return gaps;
}
