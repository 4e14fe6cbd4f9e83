SOURCE = """
std::tuple<at::Tensor, at::Tensor> clip_rows(const at::Tensor& x, double limit) {
  const auto in = x.accessor<const float, 2>();
  at::Tensor clipped = at::empty(x.sizes(), x.options());
  at::Tensor counts = at::zeros({x.size(0)}, at::kLong);
  auto out = clipped.accessor<float, 2>();
  auto count = counts.accessor<int64_t, 1>();
  for (int64_t row = 0; row < in.size(0); ++row) {
    for (int64_t col = 0; col < in.size(1); ++col) {
      out[row][col] = std::min<float>(in[row][col], limit);
      count[row] += in[row][col] > limit;
    }
  }
  return {clipped, counts};
}
"""
clip_rows = ladder.build(SOURCE, ["clip_rows"]).clip_rows


@torch.library.register_fake(clip_rows)
def fake(x, limit):
    return torch.empty_like(x), x.new_empty(x.size(0), dtype=torch.int64)
