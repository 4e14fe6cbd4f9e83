// Threaded kernels for test_threads.py. Each takes x and fills out; a comment tags the lines that
// a test looks for.
// clang-format off
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <omp.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <numeric>

#define KERNEL(name)                                                     \
  static void name##_body(const float* x, float* out, int64_t n);        \
  void name(const at::Tensor& x, at::Tensor out) {                       \
    name##_body(x.data_ptr<float>(), out.data_ptr<float>(), x.size(0)); \
  }                                                                      \
  TORCH_LIBRARY_FRAGMENT(threads, m) { m.def(#name, name); }             \
  static void name##_body(const float* x, float* out, int64_t n)

constexpr int64_t kGrain = 32768;

// Races.

KERNEL(scatter) {
  at::parallel_for(0, n, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) out[i % 3] += x[i];  // scatter
  });
}

KERNEL(from_zero) {
  at::parallel_for(0, n, kGrain, [&](int64_t, int64_t end) {
    std::copy(x, x + end, out);  // from_zero
  });
}

KERNEL(shared_total) {
  float total = 0;
  at::parallel_reduce(0, n, kGrain, 0.f, [&](int64_t begin, int64_t end, float) {
    for (int64_t i = begin; i < end; ++i) total += x[i];  // shared_total
    return 0.f;
  }, std::plus<>());
  out[0] = total;
}

KERNEL(dynamic_scatter) {
#pragma omp parallel for schedule(dynamic)
  for (int64_t i = 0; i < n; ++i) out[0] += x[i];  // dynamic_scatter
}

KERNEL(no_wait) {
  std::vector<float> copy(n);
#pragma omp parallel
  {
#pragma omp for nowait
    for (int64_t i = 0; i < n; ++i) copy[i] = x[i];  // no_wait
#pragma omp for
    for (int64_t i = 0; i < n; ++i) out[i] = copy[n - 1 - i];  // no_wait
  }
}

KERNEL(between_locks) {
  std::mutex mutex;
  at::parallel_for(0, n, 1, [&](int64_t begin, int64_t) {
    { std::lock_guard lock(mutex); }
    out[0] += x[begin];  // between_locks
    std::lock_guard lock(mutex);
  });
}

KERNEL(late_start) {
#pragma omp parallel
  {
#pragma omp master
    out[0] = 0;  // late_start
#pragma omp critical
    out[0] += x[0];  // late_start
  }
}

KERNEL(work_queue) {
  std::atomic<int64_t> next = 0;
#pragma omp parallel
  for (int64_t i; (i = next.fetch_add(1, std::memory_order_relaxed)) < n;) out[0] += x[i];  // work_queue
}

KERNEL(tensor_add) {
  at::Tensor totals = at::zeros({2, 3});
  at::parallel_for(0, n, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) totals[i % 2] += x[i];  // tensor_add
  });
}

// No races. Each leaves the sum of x as the sum of out.

KERNEL(reduce) {
  out[0] = at::parallel_reduce(0, n, kGrain, 0.f, [&](int64_t begin, int64_t end, float zero) {  // reduce
    return std::accumulate(x + begin, x + end, zero);
  }, std::plus<>());
}

KERNEL(one_chunk) {
  at::parallel_for(0, n, n, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) out[0] += x[i];
  });
}

KERNEL(per_thread) {
  std::vector<float> totals(at::get_num_threads());
  std::vector<uint8_t> visited(n);
  at::parallel_for(0, n, 1, [&](int64_t begin, int64_t end) {
    static const std::vector<float> one(1, 1.f);
    thread_local std::vector<float> scratch;
    scratch.assign(x + begin, x + end);
    for (float value : scratch) totals[at::get_thread_num()] += value * one[0];
    for (int64_t i = begin; i < end; ++i) visited[i] = 1;
  });
  out[0] = std::accumulate(totals.begin(), totals.end(), 0.f) * visited[n - 1];
}

KERNEL(reused_memory) {
  std::vector<float*> blocks(n);
  for (float*& block : blocks) block = new float[16];
#pragma omp parallel for
  for (int64_t i = 0; i < n; ++i) {
    blocks[i][0] = x[i];
    std::vector<float> large(1 << 16, blocks[i][0]);  // the same mapping, for one thread after another
    for (int k = 0; k < 8; ++k) at::zeros({4});  // enough that tensors' addresses come round again
    at::Tensor scratch = at::empty({4});
    *scratch.data_ptr<float>() = large.back();
    out[i] = *scratch.data_ptr<float>();
    delete[] blocks[i];
  }
}

KERNEL(locks) {
  std::mutex mutex;
  std::atomic_flag spin;
  omp_lock_t lock;
  omp_init_lock(&lock);
  at::parallel_for(0, n, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      {
        std::lock_guard guard(mutex);
        out[0] += x[i] / 4;
      }
      while (spin.test_and_set(std::memory_order_acquire)) continue;
      out[1] += x[i] / 4;
      spin.clear(std::memory_order_release);
      omp_set_lock(&lock);
      out[2] += x[i] / 4;
      omp_unset_lock(&lock);
      std::atomic_ref(out[3]) += x[i] / 4;
    }
  });
}

KERNEL(openmp) {
  float total = 0, largest = 0;
#pragma omp parallel
  {
#pragma omp single
    out[0] = 0;
#pragma omp for schedule(dynamic, 3) reduction(+ : total) reduction(max : largest)
    for (int64_t i = n - 1; i >= 0; --i) total += x[i] / 4, largest = std::max(largest, x[i]);
#pragma omp for schedule(guided)
    for (size_t i = 0; i < size_t(n); ++i) {
#pragma omp atomic
      out[1] += x[i] / 4;
#pragma omp critical(sum)
      out[0] += x[i] / 4;
#pragma omp parallel for schedule(dynamic)
      for (int k = 0; k < 4; ++k) std::atomic_ref(out[2]) += x[i] / 16;
    }
#pragma omp master
    out[0] += total;
  }
}

// Other mistakes.

KERNEL(flat_copy) {
  for (int64_t i = 0; i < n; ++i) out[i] = x[i];  // flat_copy
}

KERNEL(one_too_many) {
  for (int64_t i = 0; i <= n; ++i) out[i] = 1;  // one_too_many
}

KERNEL(dangling) {
  const float* data = at::ones({n}).data_ptr<float>();
  out[0] = data[0];  // dangling
}

KERNEL(pairs) {
  *reinterpret_cast<uint64_t*>(out) = *reinterpret_cast<const uint64_t*>(x);  // pairs
}

void lost_write(const at::Tensor&, at::Tensor out) {
  at::Tensor dense = out.contiguous();
  dense.data_ptr<float>()[0] = 1;  // lost_write
}
TORCH_LIBRARY_FRAGMENT(threads, m) { m.def("lost_write", lost_write); }
