// Stage 6, tuned CUDA: any shape, seen as [outer, picked, inner]. Slices move 16 bytes at a time,
// and single elements are picked in shared memory, so that global memory is only ever copied.
#include <torch/library.h>

#include <algorithm>

#include "../common/launch.cuh"
#include "checks.h"

constexpr int kTile = 4096;

template <typename T>
using Source = at::PackedTensorAccessor64<const T, 3>;

// Checked here, because the host would have to wait for the GPU before it could read the index.
__device__ inline int64_t checked(int64_t pick, int64_t size) {
  CUDA_KERNEL_ASSERT(0 <= pick && pick < size && "index is out of range");
  return pick;
}

// A thread copies N neighbouring elements of one slice.
template <typename T, int N>
__global__ void pick_slices(Source<T> x, const int64_t* index, int64_t picks, T* out) {
  const int64_t first = thread_in_grid() * N, slice = first / x.size(2), outer = slice / picks;
  if (outer >= x.size(0)) return;
  const int64_t pick = checked(index[slice - outer * picks], x.size(1));
  store_pack(out + first, load_pack<N>(&x[outer][pick][first - slice * x.size(2)]));
}

// A thread block copies as many whole rows as fit in a tile. Each index is read once for them all.
template <typename T>
__global__ void pick_elements(Source<T> x, const int64_t* index, int64_t picks, T* out) {
  __shared__ T tile[kTile];
  const int cols = x.size(1);
  const int64_t height = kTile / cols, top = blockIdx.x * height;
  const int rows = min(height, x.size(0) - top);
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
#pragma unroll 8
    for (int row = threadIdx.y; row < rows; row += blockDim.y) {
      tile[row * cols + col] = x[top + row][col][0];
    }
  }
  __syncthreads();
  for (int64_t col = threadIdx.x; col < picks; col += blockDim.x) {
    const int pick = checked(index[col], cols);
    for (int row = threadIdx.y; row < rows; row += blockDim.y) {
      out[(top + row) * picks + col] = tile[row * cols + pick];
    }
  }
}

template <typename T>
void pick(const at::Tensor& x, const at::Tensor& index, const at::Tensor& out) {
  const auto from = x.packed_accessor64<const T, 3>();
  const int64_t* where = index.const_data_ptr<int64_t>();
  const int64_t picks = index.numel(), cols = x.size(1);
  T* to = out.data_ptr<T>();
  // A tile pays when most of a row's 32-byte sectors are wanted, and a block has little to write.
  if (x.size(2) == 1 && x.stride(1) == 1 && cols <= kTile && cols <= 8 * picks &&
      picks <= 8 * cols) {
    const int across = std::min<int64_t>(cols, kThreads);
    pick_elements<T><<<blocks_for(x.size(0), kTile / cols), dim3(across, kThreads / across), 0,
                       current_stream()>>>(from, where, picks, to);
  } else if (has_packed_rows(x) && starts_on_pack(out)) {
    pick_slices<T, kWidest<T>>
        <<<blocks_for(out.numel() / kWidest<T>), kThreads, 0, current_stream()>>>(from, where,
                                                                                  picks, to);
  } else {
    pick_slices<T, 1>
        <<<blocks_for(out.numel()), kThreads, 0, current_stream()>>>(from, where, picks, to);
  }
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

// `out` is contiguous, and does not overlap x.
void write_selected(const at::Tensor& x, int64_t dim, const at::Tensor& index,
                    const at::Tensor& out) {
  if (out.numel() == 0) return;
  const c10::cuda::CUDAGuard on_device(x.device());
  // A view, except in the rare layouts where no single stride steps through the merged dimensions.
  const at::Tensor merged = x.reshape({c10::multiply_integers(x.sizes().slice(0, dim)), x.size(dim),
                                       c10::multiply_integers(x.sizes().slice(dim + 1))});
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "index_select", [&] {
    pick<scalar_t>(merged, index.to(at::kLong).contiguous(), out);
  });
}

at::Tensor select_new(const at::Tensor& x, int64_t dim, const at::Tensor& index) {
  dim = check_index_select(x, dim, index);
  const at::Tensor out = x.new_empty(selected_shape(x, dim, index));
  write_selected(x, dim, index, out);
  return out;
}

void select_into(const at::Tensor& x, int64_t dim, const at::Tensor& index, const at::Tensor& out) {
  dim = check_index_select(x, dim, index);
  check_selected_out(x, dim, index, out);
  if (out.is_contiguous() && !may_overlap(out, x)) {
    write_selected(x, dim, index, out);
  } else {
    out.copy_(select_new(x, dim, index));
  }
}

TORCH_LIBRARY(kernels, m) {
  m.def("index_select(Tensor x, int dim, Tensor index) -> Tensor");
  m.def("index_select_out(Tensor x, int dim, Tensor index, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("index_select", select_new);
  m.impl("index_select_out", select_into);
}
