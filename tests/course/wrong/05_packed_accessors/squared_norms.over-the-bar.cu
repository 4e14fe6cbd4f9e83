#include <c10/cuda/CUDAGuard.h>

__global__ void sum_squares(at::PackedTensorAccessor64<const float, 2> x, float* out) {
  const int64_t row = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (row >= x.size(0)) return;
  float total = 0;
  for (int64_t col = 0; col < x.size(1); ++col) {
    const float value = x[row][col];
    total += value * value;
  }
  out[row] = total;
}

at::Tensor squared_norms(const at::Tensor& x) {
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty({x.size(0)}, x.options());
  if (out.numel() == 0) return out;
  sum_squares<<<out.numel(), 1, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor64<const float, 2>(), out.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
