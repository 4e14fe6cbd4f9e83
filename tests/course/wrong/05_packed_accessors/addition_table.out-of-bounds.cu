#include <c10/cuda/CUDAGuard.h>

using Vector = at::PackedTensorAccessor32<const float, 1>;

__global__ void add_pairs(Vector a, Vector b, at::PackedTensorAccessor32<float, 2> out) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = blockIdx.y * blockDim.y + threadIdx.y;
  out[i][j] = a[i] + b[j];
}

at::Tensor addition_table(const at::Tensor& a, const at::Tensor& b) {
  const c10::cuda::CUDAGuard on_device(a.device());
  at::Tensor out = at::empty({a.size(0), b.size(0)}, a.options());
  if (out.numel() == 0) return out;
  const dim3 block(32, 8), grid((b.size(0) + 31) / 32, (a.size(0) + 7) / 8);
  add_pairs<<<grid, block, 0, c10::cuda::getCurrentCUDAStream()>>>(
      a.packed_accessor32<const float, 1>(), b.packed_accessor32<const float, 1>(),
      out.packed_accessor32<float, 2>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
