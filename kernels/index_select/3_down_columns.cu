// Stage 3, CUDA, down the columns: neighbouring threads take neighbouring rows of one column.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "checks.h"

constexpr int kThreadsPerBlock = 256;

template <typename T>
__global__ void select_columns(at::PackedTensorAccessor64<const T, 2> x, const int64_t* index,
                               at::PackedTensorAccessor64<T, 2> out) {
  const int64_t rows = out.size(0), cols = out.size(1);
  const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread >= rows * cols) return;
  const int64_t row = thread % rows, col = thread / rows;
  const int64_t pick = index[col];
  // Checked here, because the host would have to wait for the GPU before it could read the index.
  CUDA_KERNEL_ASSERT(0 <= pick && pick < x.size(1) && "index is out of range");
  const T value = x[row][pick];
  out[row][col] = value;
}

void select_into(const at::Tensor& x, int64_t dim, const at::Tensor& index, const at::Tensor& out) {
  dim = check_index_select(x, dim, index);
  check_selected_out(x, dim, index, out);
  check_matrices(x, out);
  if (out.numel() == 0) return;
  const c10::cuda::CUDAGuard on_device(x.device());
  const at::Tensor picks = index.to(at::kLong).contiguous();
  // The rows of a matrix are the columns of its transpose, which is only a view.
  const at::Tensor from = dim == 1 ? x : x.t();
  const at::Tensor to = dim == 1 ? out : out.t();
  const int64_t blocks = (out.numel() + kThreadsPerBlock - 1) / kThreadsPerBlock;
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "index_select", [&] {
    select_columns<scalar_t><<<blocks, kThreadsPerBlock, 0, stream>>>(
        from.packed_accessor64<const scalar_t, 2>(), picks.const_data_ptr<int64_t>(),
        to.packed_accessor64<scalar_t, 2>());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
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

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("index_select", select_new);
  m.impl("index_select_out", select_into);
}
