// Stage 9, tuned CUDA: in every layout a warp reads neighbouring addresses, and a long block is
// cut into pieces, so that there are always enough threads.
#include <torch/library.h>

#include <algorithm>

#include "../common/launch.cuh"
#include "checks.h"

constexpr int64_t kPieceRows = 64;
constexpr int kTileRows = 128, kTileCols = 32, kTile = kTileRows * kTileCols;

// The rows of x as `count` pieces. A block's last piece may be short, or past the end, empty.
template <typename T>
struct RowPieces {
  const T* data;
  int64_t rows, cols, row_stride, col_stride;
  int64_t block, height, per_block, count;

  __device__ int64_t first_row(int64_t piece) const {
    return min(rows, piece / per_block * block + piece % per_block * height);
  }
  __device__ const T* address(int64_t row, int64_t col) const {
    return data + row * row_stride + col * col_stride;
  }
};

// Wide rows: a thread sums N neighbouring columns of one piece, in registers.
template <typename T, int N>
__global__ void sum_packs(RowPieces<T> x, T* sums) {
  const int64_t first = thread_in_grid() * N, piece = first / x.cols, col = first % x.cols;
  if (piece >= x.count) return;
  const int64_t end = x.first_row(piece + 1);
  Pack<T, N> total = {};
#pragma unroll 8
  for (int64_t row = x.first_row(piece); row < end; ++row)
    total += load_pack<N>(x.address(row, col));
  store_pack(sums + first, total);
}

// A spare word after every 32 spreads the reads of a column over the banks.
__device__ inline int padded(int i) {
  return i + i / 32;
}

// Narrow or transposed: a thread block copies `pieces` pieces of up to 32 columns into shared
// memory, with threadIdx.x along the way that x is stored, and sums them there.
template <typename T, bool Transposed>
__global__ void sum_tiles(RowPieces<T> x, T* sums, int pieces) {
  __shared__ T tile[kTile + kTile / 32];
  const int64_t strips = (x.cols + kTileCols - 1) / kTileCols;
  const int64_t first = blockIdx.x / strips * pieces, left = blockIdx.x % strips * kTileCols;
  const int64_t top = x.first_row(first);
  const int rows = x.first_row(first + pieces) - top, cols = min(x.cols - left, int64_t(kTileCols));
  if (threadIdx.x < (Transposed ? rows : cols)) {
#pragma unroll 8
    for (int line = threadIdx.y; line < (Transposed ? cols : rows); line += blockDim.y) {
      const int row = Transposed ? threadIdx.x : line, col = Transposed ? line : threadIdx.x;
      tile[padded(row * cols + col)] = *x.address(top + row, left + col);
    }
  }
  __syncthreads();
  const int outputs = min(x.count - first, int64_t(pieces)) * cols;
  for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < outputs; i += blockDim.x * blockDim.y) {
    const int64_t piece = first + i / cols;
    const int col = i % cols, end = x.first_row(piece + 1) - top;
    T total = 0;
    for (int row = x.first_row(piece) - top; row < end; ++row)
      total += tile[padded(row * cols + col)];
    sums[piece * x.cols + left + col] = total;
  }
}

template <typename T>
void sum_pieces(RowPieces<T> x, bool packed, T* sums) {
  const int64_t outputs = x.count * x.cols;
  if (x.cols > 1 && 0 < x.row_stride && x.row_stride < x.col_stride) {
    const int pieces = kTileRows / x.height;
    const int64_t tiles = int64_t(blocks_for(x.count, pieces)) * blocks_for(x.cols, kTileCols);
    sum_tiles<T, true>
        <<<blocks_for(tiles, 1), dim3(kTileRows, kThreads / kTileRows), 0, current_stream()>>>(
            x, sums, pieces);
  } else if (x.cols < kTileCols) {
    const int pieces = kTile / (x.height * x.cols);
    sum_tiles<T, false>
        <<<blocks_for(x.count, pieces), dim3(x.cols, kThreads / x.cols), 0, current_stream()>>>(
            x, sums, pieces);
  } else if (packed) {
    sum_packs<T, kWidest<T>>
        <<<blocks_for(outputs / kWidest<T>), kThreads, 0, current_stream()>>>(x, sums);
  } else {
    sum_packs<T, 1><<<blocks_for(outputs), kThreads, 0, current_stream()>>>(x, sums);
  }
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

at::Tensor block_sum(const at::Tensor& x, int64_t block) {
  check_block_sum(x, block);
  const c10::cuda::CUDAGuard on_device(x.device());
  const int64_t rows = x.size(0), cols = x.size(1), blocks = count_blocks(rows, block);
  if (x.numel() == 0) return x.new_empty({blocks, cols});
  block = std::min(block, rows);
  const int64_t per_block = count_blocks(block, kPieceRows),
                height = count_blocks(block, per_block);
  const at::Tensor sums = x.new_empty({blocks * per_block, cols});
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "block_sum", [&] {
    sum_pieces<scalar_t>({x.const_data_ptr<scalar_t>(), rows, cols, x.stride(0), x.stride(1), block,
                          height, per_block, sums.size(0)},
                         has_packed_rows(x), sums.data_ptr<scalar_t>());
  });
  return per_block == 1 ? sums : block_sum(sums, per_block);
}

// Every row of a block went into its sum once, so every row gets that sum's gradient.
template <typename T, int N>
__global__ void spread_rows(at::PackedTensorAccessor64<const T, 2> grad, T* grad_x, int64_t block,
                            int64_t rows) {
  const int64_t first = thread_in_grid() * N, row = first / grad.size(1);
  if (row >= rows) return;
  store_pack(grad_x + first, load_pack<N>(&grad[row / block][first % grad.size(1)]));
}

at::Tensor block_sum_backward(const at::Tensor& grad, int64_t block, int64_t rows) {
  check_block_sum_backward(grad, block, rows);
  const c10::cuda::CUDAGuard on_device(grad.device());
  const at::Tensor grad_x = grad.new_empty({rows, grad.size(1)});
  if (grad_x.numel() == 0) return grad_x;
  AT_DISPATCH_FLOATING_TYPES(grad.scalar_type(), "block_sum_backward", [&] {
    const auto from = grad.packed_accessor64<const scalar_t, 2>();
    scalar_t* to = grad_x.data_ptr<scalar_t>();
    if (has_packed_rows(grad)) {
      spread_rows<scalar_t, kWidest<scalar_t>>
          <<<blocks_for(grad_x.numel() / kWidest<scalar_t>), kThreads, 0, current_stream()>>>(
              from, to, block, rows);
    } else {
      spread_rows<scalar_t, 1>
          <<<blocks_for(grad_x.numel()), kThreads, 0, current_stream()>>>(from, to, block, rows);
    }
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return grad_x;
}

TORCH_LIBRARY(kernels, m) {
  m.def("block_sum(Tensor x, int block) -> Tensor");
  m.def("block_sum_backward(Tensor grad, int block, SymInt rows) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CUDA, m) {
  m.impl("block_sum", block_sum);
  m.impl("block_sum_backward", block_sum_backward);
}
