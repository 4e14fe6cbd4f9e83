// Moves the weights by the old velocity.
void momentum_step(at::Tensor weights, at::Tensor velocity, at::Tensor grad, double rate) {
  AT_DISPATCH_FLOATING_TYPES(weights.scalar_type(), "momentum_step", [&] {
    auto w = weights.accessor<scalar_t, 1>();
    auto v = velocity.accessor<scalar_t, 1>();
    auto g = grad.accessor<scalar_t, 1>();
    for (int64_t i = 0; i < w.size(0); ++i) {
      w[i] -= rate * v[i];
      v[i] = 0.9 * v[i] + g[i];
    }
  });
}
