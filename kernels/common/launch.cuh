// What the tuned CUDA stages share: the size of a grid, a thread's place in it, and wide accesses.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include <cstdint>

constexpr int kThreads = 256;

// The blocks that cover `count` items. A grid's size is 32 bits wide, and would wrap silently.
inline unsigned blocks_for(int64_t count, int64_t per_block = kThreads) {
  const int64_t blocks = (count + per_block - 1) / per_block;
  TORCH_CHECK_VALUE(blocks <= INT32_MAX, "the input needs ", blocks,
                    " blocks, too many for a grid");
  return blocks;
}

inline cudaStream_t current_stream() {
  return c10::cuda::getCurrentCUDAStream();
}

__device__ inline int64_t thread_in_grid() {
  return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

// N neighbouring elements, which one instruction moves. Its address must be a multiple of its size.
template <typename T, int N>
struct alignas(N * sizeof(T)) Pack {
  T values[N];

  __device__ void operator+=(const Pack& other) {
    for (int i = 0; i < N; ++i) values[i] += other.values[i];
  }
};

constexpr int kPackBytes = 16;  // The most that a thread can move at once.
template <typename T>
constexpr int kWidest = kPackBytes / sizeof(T);

// A slice such as x[1:] is contiguous, and yet starts in the middle of a pack.
inline bool starts_on_pack(const at::Tensor& x) {
  return reinterpret_cast<uintptr_t>(x.const_data_ptr()) % kPackBytes == 0;
}

// Whether the last dimension divides into whole, aligned packs of the widest kind.
inline bool has_packed_rows(const at::Tensor& x) {
  const int64_t width = kPackBytes / x.element_size();
  bool packed = starts_on_pack(x) && x.stride(-1) == 1 && x.size(-1) % width == 0;
  for (int64_t dim = 0; dim < x.dim() - 1; ++dim) {
    packed &= x.size(dim) == 1 || x.stride(dim) % width == 0;
  }
  return packed;
}

template <int N, typename T>
__device__ Pack<T, N> load_pack(const T* from) {
  return *reinterpret_cast<const Pack<T, N>*>(from);
}

template <int N, typename T>
__device__ void store_pack(T* to, Pack<T, N> pack) {
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}
