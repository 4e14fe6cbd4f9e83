// A running minimum makes each trip wait for the last. With the queries as the inner loop, each
// trip updates a different minimum, so the trips are independent; with the queries in columns,
// neighbouring trips read neighbouring floats. The compiler does the rest.
at::Tensor nearest_gap(const at::Tensor& queries, const at::Tensor& points) {
  TORCH_CHECK(queries.dim() == 2 && queries.size(1) == 3, "queries must have shape [N, 3]");
  TORCH_CHECK(points.dim() == 2 && points.size(1) == 3, "points must have shape [M, 3]");
  const at::Tensor columns = queries.t().contiguous();
  const int64_t n = queries.size(0);
  const float *x = columns.const_data_ptr<float>(), *y = x + n, *z = y + n;
  const auto p = points.accessor<const float, 2>();
  at::Tensor gaps = at::full({n}, INFINITY, queries.options());
  float* gap = gaps.mutable_data_ptr<float>();
  for (int64_t j = 0; j < p.size(0); ++j) {
    const float px = p[j][0], py = p[j][1], pz = p[j][2];
    for (int64_t i = 0; i < n; ++i) {
      const float dx = px - x[i], dy = py - y[i], dz = pz - z[i];
      gap[i] = std::min(gap[i], dx * dx + dy * dy + dz * dz);
    }
  }
  return gaps;
}
