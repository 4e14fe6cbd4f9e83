#include <c10/cuda/CUDAGuard.h>

template <typename T>
__global__ void scale(at::PackedTensorAccessor64<const T, 2> x,
                      at::PackedTensorAccessor64<const T, 1> weights,
                      at::PackedTensorAccessor64<T, 2> out) {
  const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread >= x.size(0) * x.size(1)) return;
  const int64_t row = thread / x.size(1), col = thread % x.size(1);
  out[row][col] = x[row][col] * weights[row];
}

at::Tensor scale_rows(const at::Tensor& x, const at::Tensor& weights) {
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "scale_rows", [&] {
    scale<scalar_t><<<(x.numel() + 127) / 128, 128>>>(
        x.packed_accessor64<const scalar_t, 2>(), weights.packed_accessor64<const scalar_t, 1>(),
        out.packed_accessor64<scalar_t, 2>());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return out;
}
