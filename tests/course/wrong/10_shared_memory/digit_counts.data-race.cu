#include <c10/cuda/CUDAGuard.h>

__global__ void tally(at::PackedTensorAccessor32<const int, 1> digits, int* counts) {
  __shared__ int own[10];
  if (threadIdx.x < 10) own[threadIdx.x] = 0;
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < digits.size(0)) own[digits[i]] += 1;
  __syncthreads();
  if (threadIdx.x < 10) atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

at::Tensor digit_counts(const at::Tensor& digits) {
  const c10::cuda::CUDAGuard on_device(digits.device());
  at::Tensor counts = at::zeros({10}, digits.options());
  if (digits.numel() == 0) return counts;
  tally<<<(digits.numel() + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      digits.packed_accessor32<const int, 1>(), counts.data_ptr<int>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return counts;
}
