// Stage 1, down the columns: copy one whole column, then the next, as the definition reads.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include "checks.h"

constexpr int64_t kElementsPerThread = 32768;

template <typename T>
void select_columns(at::TensorAccessor<const T, 2> x, const int64_t* index,
                    at::TensorAccessor<T, 2> out) {
  const int64_t rows = out.size(0), cols = out.size(1);
  at::parallel_for(0, cols, kElementsPerThread / (rows + 1), [&](int64_t begin, int64_t end) {
    for (int64_t col = begin; col < end; ++col) {
      for (int64_t row = 0; row < rows; ++row) {
        out[row][col] = x[row][index[col]];
      }
    }
  });
}

void select_into(const at::Tensor& x, int64_t dim, const at::Tensor& index, const at::Tensor& out) {
  dim = check_index_select(x, dim, index);
  check_selected_out(x, dim, index, out);
  check_matrices(x, out);
  const at::Tensor picks = check_in_range(index, x.size(dim));
  // The rows of a matrix are the columns of its transpose, which is only a view.
  const at::Tensor from = dim == 1 ? x : x.t();
  const at::Tensor to = dim == 1 ? out : out.t();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "index_select", [&] {
    select_columns<scalar_t>(from.accessor<const scalar_t, 2>(), picks.const_data_ptr<int64_t>(),
                             to.accessor<scalar_t, 2>());
  });
}

at::Tensor select_new(const at::Tensor& x, int64_t dim, const at::Tensor& index) {
  dim = check_index_select(x, dim, index);
  const at::Tensor out = at::empty(selected_shape(x, dim, index), x.options());
  select_into(x, dim, index, out);
  return out;
}

TORCH_LIBRARY(kernels, m) {
  m.def("index_select(Tensor x, int dim, Tensor index) -> Tensor");
  m.def("index_select_out(Tensor x, int dim, Tensor index, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("index_select", select_new);
  m.impl("index_select_out", select_into);
}
