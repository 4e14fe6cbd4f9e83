#include <c10/cuda/CUDAGuard.h>

__global__ void halve(at::PackedTensorAccessor64<const float, 2> x,
                      at::PackedTensorAccessor64<float, 2> out) {
  const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread >= x.size(0) * x.size(1)) return;
  const int64_t row = thread / x.size(1), col = thread % x.size(1);
  out[row][col] = x[row][col] / 2;
}

at::Tensor halved(const at::Tensor& x) {
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty_like(x);
  if (x.numel() == 0) return out;
  halve<<<(x.numel() + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor64<const float, 2>(), out.packed_accessor64<float, 2>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
