// Mistakes that people make on the CPU, each beside a right twin. A comment that holds a wrong
// kernel's name marks the line that the checker must point at.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <vector>

using at::Tensor;

// Row sums.

Tensor row_sums(const Tensor& x) {
  Tensor out = at::empty({x.size(0)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "row_sums", [&] {
    auto in = x.accessor<scalar_t, 2>();
    auto sums = out.accessor<scalar_t, 1>();
    for (int64_t row = 0; row < x.size(0); ++row) {
      scalar_t total = 0;
      for (int64_t col = x.size(1) - 1; col >= 0; --col) total += in[row][col];
      sums[row] = total;
    }
  });
  return out;
}

Tensor row_sums_flat(const Tensor& x) {
  Tensor out = at::empty({x.size(0)}, x.options());
  const float* data = x.data_ptr<float>();
  for (int64_t row = 0, cols = x.size(1); row < x.size(0); ++row) {
    float total = 0;
    for (int64_t col = 0; col < cols; ++col) {
      total += data[row * cols + col];  // row_sums_flat
    }
    out.data_ptr<float>()[row] = total;
  }
  return out;
}

Tensor row_sums_refusing(const Tensor& x) {
  TORCH_CHECK(x.is_contiguous(), "x must be contiguous");
  return row_sums_flat(x);
}

Tensor row_sums_in_place(const Tensor& x) {
  auto in = x.accessor<float, 2>();
  for (int64_t row = 0; row < x.size(0); ++row) {
    for (int64_t col = 1; col < x.size(1); ++col) {
      in[row][0] += in[row][col];  // row_sums_in_place
    }
  }
  return x.select(1, 0).clone();
}

Tensor row_sums_on_a_copy(const Tensor& x) {
  return row_sums_in_place(x.clone());
}

Tensor row_sums_skipping(const Tensor& x) {
  Tensor out = at::zeros({x.size(0)}, x.options());
  auto in = x.accessor<float, 2>();
  auto sums = out.accessor<float, 1>();
  for (int64_t row = 0; row < x.size(0); ++row) {
    for (int64_t col = 1; col < x.size(1); ++col) {
      sums[row] += in[row][col];  // row_sums_skipping
    }
  }
  return out;
}

Tensor row_sums_keepdim(const Tensor& x) {
  return row_sums(x).unsqueeze(1);
}

Tensor row_sums_by_item(const Tensor& x) {
  Tensor out = at::empty({x.size(0)}, x.options());
  for (int64_t row = 0; row < x.size(0); ++row) {
    float total = 0;
    for (int64_t col = 0; col < x.size(1); ++col) {
      total += x[row][col].item<float>();  // row_sums_by_item
    }
    out.data_ptr<float>()[row] = total;
  }
  return out;
}

// Doubling.

Tensor twice(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  const float* in = dense.data_ptr<float>();
  float* result = out.data_ptr<float>();
  for (int64_t i = 0, n = x.numel(); i < n; ++i) result[i] = 2 * in[i];
  return out;
}

Tensor twice_into_empty_like(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) {
    out.data_ptr<float>()[i] = 2 * dense.data_ptr<float>()[i];  // twice_into_empty_like
  }
  return out;
}

Tensor twice_offset_again(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  const float* in = dense.data_ptr<float>() + dense.storage_offset();
  for (int64_t i = 0; i < x.numel(); ++i) {
    out.data_ptr<float>()[i] = 2 * in[i];  // twice_offset_again
  }
  return out;
}

Tensor twice_dangling(const Tensor& x) {
  Tensor out = at::empty(x.sizes(), x.options());
  const float* in = x.contiguous().data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); ++i) {
    out.data_ptr<float>()[i] = 2 * in[i];  // twice_dangling
  }
  return out;
}

Tensor twice_from_a_vector(const Tensor& x) {
  Tensor doubled = twice(x);
  std::vector<float> values(doubled.data_ptr<float>(), doubled.data_ptr<float>() + x.numel());
  return at::from_blob(values.data(), x.sizes());
}  // twice_from_a_vector

Tensor twice_one_too_many(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  for (int64_t i = 0; i <= x.numel(); ++i) {
    out.data_ptr<float>()[i] = 2 * dense.data_ptr<float>()[i];  // twice_one_too_many
  }
  return out;
}

using Aligned = float __attribute__((vector_size(16)));
using Unaligned = float __attribute__((vector_size(16), aligned(4)));

Tensor twice_by_fours(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = dense.data_ptr<float>(), *result = out.data_ptr<float>();
  int64_t i = 0;
  for (; i + 4 <= x.numel(); i += 4) *(Unaligned*)(result + i) = 2 * *(Unaligned*)(in + i);
  for (; i < x.numel(); ++i) result[i] = 2 * in[i];
  return out;
}

Tensor twice_without_tail(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = dense.data_ptr<float>(), *result = out.data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); i += 4) {
    *(Unaligned*)(result + i) = 2 * *(Unaligned*)(in + i);  // twice_without_tail
  }
  return out;
}

Tensor twice_aligned(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = dense.data_ptr<float>(), *result = out.data_ptr<float>();
  int64_t i = 0;
  for (; i + 4 <= x.numel(); i += 4) {
    *(Aligned*)(result + i) = 2 * *(Aligned*)(in + i);  // twice_aligned
  }
  for (; i < x.numel(); ++i) result[i] = 2 * in[i];
  return out;
}

Tensor twice_untyped(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = (float*)dense.data_ptr(), *result = (float*)out.data_ptr();
  for (int64_t i = 0; i < x.numel(); ++i) result[i] = 2 * in[i];  // twice_untyped
  return out;
}

Tensor twice_past_a_buffer(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  std::vector<float> buffer(x.numel() + 1);
  for (int64_t i = 0; i < x.numel(); ++i) {
    buffer[i + 2] = 2 * dense.data_ptr<float>()[i];  // twice_past_a_buffer
    out.data_ptr<float>()[i] = buffer[i + 2];
  }
  return out;
}

Tensor twice_through_null(const Tensor& x) {
  float* volatile nowhere = nullptr;
  *nowhere = 1;  // twice_through_null
  return twice(x);
}

Tensor twice_forever(const Tensor& x) {
  for (volatile int64_t i = 0; i < 1;) i = 0;  // twice_forever
  return twice(x);
}

Tensor twice_hoarding(const Tensor& x) {
  for (std::vector<Tensor> kept;;) kept.push_back(at::ones({1 << 24}));
}

// Doubling into an argument.

void twice_out(const Tensor& x, const Tensor& out) {
  Tensor dense = out.contiguous(), doubled = twice(x);
  for (int64_t i = 0; i < x.numel(); ++i) dense.data_ptr<float>()[i] = doubled.data_ptr<float>()[i];
  if (!out.is_contiguous()) out.copy_(dense);
}

void twice_out_lost(const Tensor& x, const Tensor& out) {
  Tensor dense = out.contiguous(), in = x.contiguous();
  for (int64_t i = 0; i < x.numel(); ++i) {
    dense.data_ptr<float>()[i] = 2 * in.data_ptr<float>()[i];  // twice_out_lost
  }
}

void twice_out_clearing(const Tensor& x, const Tensor& out) {
  float* storage = static_cast<float*>(out.storage().mutable_data());
  for (size_t i = 0; i < out.storage().nbytes() / out.itemsize() && out.itemsize() == 4; ++i) {
    storage[i] = 0;  // twice_out_clearing
  }
  twice_out(x, out);
}

// Threads.

template <int64_t kGrain>
Tensor twice_parallel(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = dense.data_ptr<float>(), *result = out.data_ptr<float>();
  at::parallel_for(0, x.numel(), kGrain, [&](int64_t begin, int64_t end) {  // twice_large_grain
    for (int64_t i = begin; i < end; ++i) result[i] = 2 * in[i];
  });
  return out;
}

Tensor twice_from_zero(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = dense.data_ptr<float>(), *result = out.data_ptr<float>();
  at::parallel_for(0, x.numel(), 32768, [&](int64_t begin, int64_t end) {
    for (int64_t i = 0; i < end; ++i) result[i] = 2 * in[i];  // twice_from_zero
  });
  return out;
}

Tensor total(const Tensor& x) {
  auto in = x.accessor<float, 1>();
  auto add = [&](int64_t begin, int64_t end, float sum) {
    for (int64_t i = begin; i < end; ++i) sum += in[i];
    return sum;
  };
  return at::scalar_tensor(at::parallel_reduce(0, x.numel(), 32768, 0.f, add, std::plus<float>()));
}

Tensor total_shared(const Tensor& x) {
  auto in = x.accessor<float, 1>();
  float sum = 0;
  at::parallel_for(0, x.numel(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) sum += in[i];  // total_shared
  });
  return at::scalar_tensor(sum);
}

Tensor scatter_add(const Tensor& x, const Tensor& index, int64_t bins) {
  Tensor out = at::zeros({bins}, x.options());
  auto in = x.accessor<float, 1>(), sums = out.accessor<float, 1>();
  auto to = index.accessor<int64_t, 1>();
  at::parallel_for(0, bins, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = 0; i < x.size(0); ++i) {
      if (begin <= to[i] && to[i] < end) sums[to[i]] += in[i];
    }
  });
  return out;
}

Tensor scatter_add_racy(const Tensor& x, const Tensor& index, int64_t bins) {
  Tensor out = at::zeros({bins}, x.options());
  auto in = x.accessor<float, 1>(), sums = out.accessor<float, 1>();
  auto to = index.accessor<int64_t, 1>();
  at::parallel_for(0, x.size(0), 2048, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) sums[to[i]] += in[i];  // scatter_add_racy
  });
  return out;
}

// Segments.

template <bool kSkipEmpty>
Tensor segment_sums(const Tensor& x, const Tensor& lengths) {
  Tensor out = at::empty({lengths.size(0)}, x.options());
  auto in = x.accessor<float, 1>(), sums = out.accessor<float, 1>();
  auto length = lengths.accessor<int64_t, 1>();
  for (int64_t segment = 0, i = 0; segment < lengths.size(0); ++segment) {
    if (kSkipEmpty && length[segment] == 0) continue;
    float total = 0;
    for (int64_t end = i + length[segment]; i < end; ++i) total += in[i];
    sums[segment] = total;  // segment_sums_skipping
  }
  return out;
}

// Counting, in bytes so that 2^31 of them are quick to read.

template <typename Count>
int64_t count_nonzero(const Tensor& x) {
  Tensor dense = x.contiguous();
  const uint8_t* in = dense.data_ptr<uint8_t>();
  Count n = x.numel();
  int64_t count = 0;
  for (Count i = 0; i < n; ++i) count += in[i] != 0;
  return count;
}

// The backward of twice.

Tensor twice_backward_flat(const Tensor& grad) {
  Tensor out = at::empty(grad.sizes(), grad.options());
  for (int64_t i = 0; i < grad.numel(); ++i) {
    out.data_ptr<float>()[i] = 2 * grad.data_ptr<float>()[i];  // backward_flat
  }
  return out;
}

TORCH_LIBRARY(catalogue, m) {
#define DEFINE(name) m.def(#name, name)
  DEFINE(row_sums), DEFINE(row_sums_flat), DEFINE(row_sums_refusing), DEFINE(row_sums_in_place);
  DEFINE(row_sums_on_a_copy), DEFINE(row_sums_skipping), DEFINE(row_sums_keepdim);
  DEFINE(row_sums_by_item), DEFINE(twice), DEFINE(twice_into_empty_like);
  DEFINE(twice_offset_again), DEFINE(twice_dangling), DEFINE(twice_one_too_many);
  DEFINE(twice_by_fours), DEFINE(twice_without_tail), DEFINE(twice_aligned), DEFINE(twice_untyped);
  DEFINE(twice_past_a_buffer), DEFINE(twice_through_null), DEFINE(twice_forever);
  DEFINE(twice_hoarding), DEFINE(twice_from_zero), DEFINE(total), DEFINE(total_shared);
  DEFINE(scatter_add), DEFINE(scatter_add_racy), DEFINE(twice_backward_flat);
  DEFINE(twice_from_a_vector);
  m.def("twice_parallel", twice_parallel<32768>);
  m.def("twice_large_grain", twice_parallel<1 << 30>);
  m.def("segment_sums", segment_sums<false>);
  m.def("segment_sums_skipping", segment_sums<true>);
  m.def("count_nonzero", count_nonzero<int64_t>);
  m.def("count_nonzero_in_int", count_nonzero<int>);
  m.def("twice_out(Tensor x, Tensor(a!) out) -> ()", twice_out);
  m.def("twice_out_lost(Tensor x, Tensor(a!) out) -> ()", twice_out_lost);
  m.def("twice_out_clearing(Tensor x, Tensor(a!) out) -> ()", twice_out_clearing);
  m.def("twice_out_undeclared(Tensor x, Tensor out) -> ()", twice_out);
  for (std::string name : {"fake_right", "fake_strided", "backward_right", "backward_flat"}) {
    m.def((name + "(Tensor x) -> Tensor").c_str());
    m.impl(name.c_str(), c10::DispatchKey::CPU, twice);
  }
}
