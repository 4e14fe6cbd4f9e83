// Each thread reads what another wrote, so a barrier must come between. It stands outside the
// guard, where the whole block reaches it, the spare threads of a short chunk included.
#include <c10/cuda/CUDAGuard.h>

__global__ void reverse(at::PackedTensorAccessor32<const float, 1> x, float* out) {
  __shared__ float tile[128];
  const int first = blockIdx.x * 128, count = min(x.size(0) - first, 128);
  if (threadIdx.x < count) tile[threadIdx.x] = x[first + threadIdx.x];
  __syncthreads();
  if (threadIdx.x < count) out[first + threadIdx.x] = tile[count - 1 - threadIdx.x];
}

at::Tensor reverse_chunks(const at::Tensor& x) {
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  reverse<<<(x.numel() + 127) / 128, 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor32<const float, 1>(), out.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
