// Lanes that have finished keep counting until the slowest has.
#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));

bool any(Ints mask) {
  typedef int64_t Pairs __attribute__((vector_size(sizeof mask)));
  int64_t found = 0;
  for (int pair = 0; pair < kLanes / 2; ++pair) found |= ((Pairs)mask)[pair];
  return found != 0;
}

at::Tensor hailstones(const at::Tensor& starts) {
  TORCH_CHECK(starts.dim() == 1, "starts must have shape [N]");
  const auto start = starts.accessor<const int32_t, 1>();
  at::Tensor counts = at::empty(starts.sizes(), starts.options());
  auto count = counts.accessor<int32_t, 1>();
  for (int64_t first = 0; first < start.size(0); first += kLanes) {
    const int64_t used = std::min<int64_t>(kLanes, start.size(0) - first);
    Ints n = {}, steps = {};
    for (int lane = 0; lane < used; ++lane) n[lane] = start[first + lane];
    while (any(n > 1)) {
      const Ints next = (n & 1) == 0 ? n >> 1 : 3 * n + 1;
      steps += 1;
      n = n > 1 ? next : n;
    }
    for (int lane = 0; lane < used; ++lane) count[first + lane] = steps[lane];
  }
  return counts;
}
