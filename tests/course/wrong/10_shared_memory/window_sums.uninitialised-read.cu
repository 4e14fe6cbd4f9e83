#include <c10/cuda/CUDAGuard.h>

constexpr int kThreads = 128, kWindow = 16;

__global__ void sum_windows(at::PackedTensorAccessor32<const float, 1> x, float* out) {
  constexpr int kCovered = kThreads + kWindow - 1;
  __shared__ float tile[kCovered];
  const int first = blockIdx.x * kThreads;
  for (int k = threadIdx.x; k < kCovered; k += kThreads) {
    if (first + k < x.size(0)) tile[k] = x[first + k];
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
