// Two ways to put a + b in c, in a program with no Python in it.
#include <ATen/ATen.h>

#include <chrono>
#include <cstdio>

template <typename Add>
void report(const char* name, const at::Tensor& c, Add add) {
  const void* before = c.const_data_ptr();
  const auto start = std::chrono::steady_clock::now();
  add();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const char* where = c.const_data_ptr() == before ? "the same memory" : "new memory";
  std::printf("%s: %s, %.1f GB/s\n", name, where, 3e-9 * c.nbytes() / seconds.count());
}

int main() {
  const at::Tensor a = at::ones({1 << 25}, at::kDouble), b = at::ones_like(a);
  at::Tensor c = at::zeros_like(a);
  report("c = a + b", c, [&] { c = a + b; });
  report("add_out(c, a, b)", c, [&] { at::add_out(c, a, b); });
}
