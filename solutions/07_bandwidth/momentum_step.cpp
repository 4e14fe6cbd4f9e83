// One pass reads three tensors and writes two. As separate operators, the velocity would go out to
// memory and come back twice more. Updating in place also avoids page faults and write-allocate:
// the pages exist, and each cache line that is written has just been read anyway.
void momentum_step(at::Tensor weights, at::Tensor velocity, at::Tensor grad, double rate) {
  AT_DISPATCH_FLOATING_TYPES(weights.scalar_type(), "momentum_step", [&] {
    auto w = weights.accessor<scalar_t, 1>();
    auto v = velocity.accessor<scalar_t, 1>();
    auto g = grad.accessor<scalar_t, 1>();
    for (int64_t i = 0; i < w.size(0); ++i) {
      v[i] = 0.9 * v[i] + g[i];
      w[i] -= rate * v[i];
    }
  });
}
