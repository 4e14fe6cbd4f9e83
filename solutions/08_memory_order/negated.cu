// contiguous() returns x[1:] as it is, four bytes past a multiple of 16. So test the address, and
// let an unaligned input take the single-element path that the tail already has. The output is
// new, and so always aligned.
#include <c10/cuda/CUDAGuard.h>

__global__ void negate(const float* x, float* out, int64_t count) {
  const int64_t first = 4 * (int64_t(blockIdx.x) * blockDim.x + threadIdx.x);
  const bool aligned = reinterpret_cast<uintptr_t>(x) % sizeof(float4) == 0;
  if (aligned && first + 4 <= count) {
    float4 v = *reinterpret_cast<const float4*>(x + first);
    v = make_float4(-v.x, -v.y, -v.z, -v.w);
    *reinterpret_cast<float4*>(out + first) = v;
  } else {
    for (int64_t i = first; i < first + 4 && i < count; ++i) out[i] = -x[i];
  }
}

at::Tensor negated(const at::Tensor& x) {
  const c10::cuda::CUDAGuard on_device(x.device());
  const at::Tensor dense = x.contiguous();
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  negate<<<(x.numel() + 511) / 512, 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
      dense.data_ptr<float>(), out.data_ptr<float>(), x.numel());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
