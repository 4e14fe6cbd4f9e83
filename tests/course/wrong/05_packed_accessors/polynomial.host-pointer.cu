#include <c10/cuda/CUDAGuard.h>

__global__ void evaluate(at::PackedTensorAccessor64<const float, 1> x, const double* coefficients,
                         int count, float* out) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= x.size(0)) return;
  float value = 0;
  for (int k = 0; k < count; ++k) value = value * x[i] + float(coefficients[k]);
  out[i] = value;
}

at::Tensor polynomial(const at::Tensor& x, std::vector<double> coefficients) {
  TORCH_CHECK(coefficients.size() <= 8, "there may be at most 8 coefficients");
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  double copied[8];
  std::copy(coefficients.begin(), coefficients.end(), copied);
  evaluate<<<(x.numel() + 127) / 128, 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.packed_accessor64<const float, 1>(), copied, coefficients.size(), out.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
