// A block's windows cover its own 128 elements and 15 more, so some threads fetch two. Past the
// end of x the tile is given zeros, since shared memory starts as garbage. The guard comes after
// the barrier, because a thread with no output still has its part of the tile to fill.
#include <c10/cuda/CUDAGuard.h>

constexpr int kThreads = 128, kWindow = 16;

__global__ void sum_windows(at::PackedTensorAccessor32<const float, 1> x, float* out) {
  constexpr int kCovered = kThreads + kWindow - 1;
  __shared__ float tile[kCovered];
  const int first = blockIdx.x * kThreads;
  for (int k = threadIdx.x; k < kCovered; k += kThreads) {
    tile[k] = first + k < x.size(0) ? x[first + k] : 0;
  }
  __syncthreads();
  if (first + threadIdx.x >= x.size(0)) return;
  float total = 0;
  for (int k = 0; k < kWindow; ++k) total += tile[threadIdx.x + k];
  out[first + threadIdx.x] = total;
}

at::Tensor window_sums(const at::Tensor& x) {
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  const int blocks = (x.numel() + kThreads - 1) / kThreads;
  sum_windows<<<blocks, kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor32<const float, 1>(), out.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
