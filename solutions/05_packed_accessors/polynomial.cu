// A vector's elements are in host memory, and a launch copies only the pointer to them. An array
// inside a struct is part of the argument, so it is copied too: the packed accessor's own trick. A
// tensor on the device would also work, at the price of an allocation and a transfer.
#include <c10/cuda/CUDAGuard.h>

struct Coefficients {
  float values[8];
  int count;
};

__global__ void evaluate(at::PackedTensorAccessor64<const float, 1> x, Coefficients coefficients,
                         float* out) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= x.size(0)) return;
  float value = 0;
  for (int k = 0; k < coefficients.count; ++k) value = value * x[i] + coefficients.values[k];
  out[i] = value;
}

at::Tensor polynomial(const at::Tensor& x, std::vector<double> coefficients) {
  TORCH_CHECK(coefficients.size() <= 8, "there may be at most 8 coefficients");
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  Coefficients packed = {};
  for (double coefficient : coefficients) packed.values[packed.count++] = coefficient;
  evaluate<<<(x.numel() + 127) / 128, 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor64<const float, 1>(), packed, out.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
