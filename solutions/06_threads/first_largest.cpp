// A chunk's result is an index. Chunks are combined from first to last, so a strict > keeps the
// earliest of equals, within a chunk and between chunks. Index 0 is a safe start for every chunk:
// it is a real element, and it wins only if nothing is larger, in which case it is the answer.
int64_t first_largest(const at::Tensor& x) {
  const auto in = x.accessor<const float, 1>();
  TORCH_CHECK(in.size(0) > 0, "x must not be empty");
  const auto better = [&](int64_t earlier, int64_t later) {
    return in[later] > in[earlier] ? later : earlier;
  };
  const auto search = [&](int64_t begin, int64_t end, int64_t best) {
    for (int64_t i = begin; i < end; ++i) best = better(best, i);
    return best;
  };
  return at::parallel_reduce(0, in.size(0), 32768, int64_t{0}, search, better);
}
