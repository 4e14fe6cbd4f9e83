at::Tensor softmax_backward(const at::Tensor& grad, const at::Tensor& y) {
  const auto g = grad.accessor<const double, 2>(), p = y.accessor<const double, 2>();
  at::Tensor grad_x = at::empty(y.sizes(), y.options());
  auto out = grad_x.accessor<double, 2>();
  double shared = 0;
  for (int64_t row = 0; row < p.size(0); ++row) {
    for (int64_t j = 0; j < p.size(1); ++j) shared += g[row][j] * p[row][j];
    for (int64_t i = 0; i < p.size(1); ++i) out[row][i] = p[row][i] * (g[row][i] - shared);
  }
  return grad_x;
}
