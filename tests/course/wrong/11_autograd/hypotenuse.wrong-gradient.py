SOURCE = """
at::Tensor hypotenuse(const at::Tensor& a, const at::Tensor& b, double eps) {
  TORCH_CHECK(a.sizes() == b.sizes(), "a and b must have the same shape");
  const auto x = a.accessor<const double, 1>(), y = b.accessor<const double, 1>();
  at::Tensor result = at::empty(a.sizes(), a.options());
  auto out = result.accessor<double, 1>();
  for (int64_t i = 0; i < x.size(0); ++i) out[i] = std::sqrt(x[i] * x[i] + y[i] * y[i] + eps);
  return result;
}
"""
hypotenuse = ladder.build(SOURCE, ["hypotenuse"]).hypotenuse


def remember(ctx, inputs, output):
    a, b, _ = inputs
    ctx.save_for_backward(a, b, output)


def gradient(ctx, grad):
    a, b, output = ctx.saved_tensors
    scale = 1 / output
    return scale * a, scale * b, None


torch.library.register_autograd(hypotenuse, gradient, setup_context=remember)
