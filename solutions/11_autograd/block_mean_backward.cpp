// Each row went into one mean, with a weight of one over the length of its own block, so it gets
// that share of the block's gradient. The accessor follows any strides, zero included.
at::Tensor block_mean_backward(const at::Tensor& grad, int64_t block, int64_t rows) {
  const auto in = grad.accessor<const float, 2>();
  at::Tensor grad_x = at::empty({rows, grad.size(1)}, grad.options());
  auto out = grad_x.accessor<float, 2>();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t own = row / block, length = std::min(block, rows - own * block);
    for (int64_t col = 0; col < in.size(1); ++col) out[row][col] = in[own][col] / length;
  }
  return grad_x;
}
