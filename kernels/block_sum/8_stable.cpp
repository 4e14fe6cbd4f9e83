// Stage 8, the stable ABI: stage 6 and its backward, in a binary that outlives this torch.
#define TORCH_TARGET_VERSION 0x020B000000000000  // loads in torch 2.11 (0x02, 0x0B) and later

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/TensorAccessor.h>

#include <algorithm>

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

template <typename T>
using Matrix = torch::headeronly::HeaderOnlyTensorAccessor<T, 2>;

// The stable Tensor has no accessor(), so make one from its pointer, sizes and strides.
template <typename T>
Matrix<const T> reading(const Tensor& tensor) {
  return {tensor.const_data_ptr<T>(), tensor.sizes().data(), tensor.strides().data()};
}

template <typename T>
Matrix<T> writing(const Tensor& tensor) {
  return {tensor.mutable_data_ptr<T>(), tensor.sizes().data(), tensor.strides().data()};
}

// checks.h is written in ATen, which this file may not include.
void check_arguments(const Tensor& tensor, const char* name, int64_t block) {
  const ScalarType dtype = tensor.scalar_type();
  STD_TORCH_CHECK(tensor.dim() == 2, name, " must have shape [rows, cols]");
  STD_TORCH_CHECK(dtype == ScalarType::Float || dtype == ScalarType::Double, name,
                  " must be float32 or float64, got ", dtype);
  STD_TORCH_CHECK(block >= 1, "block must be at least 1, got ", block);
}

int64_t count_blocks(int64_t rows, int64_t block) {
  return rows / block + (rows % block != 0);
}

// Waking a thread costs about as much as adding this many elements.
constexpr int64_t kElementsPerThread = 32768;

template <typename T>
void add_rows(Matrix<const T> x, Matrix<T> sums, int64_t block) {
  const int64_t grain = kElementsPerThread / block / std::max<int64_t>(x.size(1), 1);
  torch::stable::parallel_for(0, sums.size(0), grain, [&](int64_t first_block, int64_t end_block) {
    const int64_t end_row = std::min(end_block * block, x.size(0));
    for (int64_t row = first_block * block; row < end_row; ++row) {
      for (int64_t col = 0; col < x.size(1); ++col) {
        sums[row / block][col] += x[row][col];
      }
    }
  });
}

Tensor block_sum(const Tensor& x, int64_t block) {
  check_arguments(x, "x", block);
  Tensor sums = torch::stable::new_zeros(x, {count_blocks(x.size(0), block), x.size(1)});
  if (x.scalar_type() == ScalarType::Float) {
    add_rows(reading<float>(x), writing<float>(sums), block);
  } else {
    add_rows(reading<double>(x), writing<double>(sums), block);
  }
  return sums;
}

// Every row of a block gets that block's gradient.
template <typename T>
void repeat_rows(Matrix<const T> grad, Matrix<T> grad_x, int64_t block) {
  const int64_t grain = kElementsPerThread / std::max<int64_t>(grad.size(1), 1);
  torch::stable::parallel_for(0, grad_x.size(0), grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t col = 0; col < grad.size(1); ++col) grad_x[row][col] = grad[row / block][col];
    }
  });
}

Tensor block_sum_backward(const Tensor& grad, int64_t block, int64_t rows) {
  check_arguments(grad, "grad", block);
  STD_TORCH_CHECK(rows >= 0 && grad.size(0) == count_blocks(rows, block), "grad has ", grad.size(0),
                  " rows, which is not one for each block of ", block, " in ", rows, " rows");
  Tensor grad_x = torch::stable::new_empty(grad, {rows, grad.size(1)});
  if (grad.scalar_type() == ScalarType::Float) {
    repeat_rows(reading<float>(grad), writing<float>(grad_x), block);
  } else {
    repeat_rows(reading<double>(grad), writing<double>(grad_x), block);
  }
  return grad_x;
}

STABLE_TORCH_LIBRARY(block_sum_ops, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
  m.def("block_sum_backward(Tensor grad, int block, SymInt rows) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(block_sum_ops, CPU, m) {
  m.impl("block_sum", TORCH_BOX(&block_sum));
  m.impl("block_sum_backward", TORCH_BOX(&block_sum_backward));
}
