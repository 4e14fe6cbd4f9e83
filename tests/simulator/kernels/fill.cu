// The device half. It never asks for the last error, and includes more than it uses.
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <ATen/cuda/CUDAApplyUtils.cuh>
#include <cub/cub.cuh>

#include "shared.cuh"

namespace cg = cooperative_groups;

static_assert(kCompiledAsCuda);

__device__ inline unsigned unused_lane_id() {
  unsigned lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

__global__ void fill(float* out, int n) {
#ifdef USE_ROCM
  cub::CTA_SYNC();
#endif
  CUDA_1D_LOOP(i, n) out[i] = 1;
}

at::Tensor fill_cuda(const at::Tensor& x) {
  at::Tensor out = at::empty_like(x);
  fill<<<ceil_div(x.numel(), 32), 32>>>(out.data_ptr<float>(), x.numel());
  return out;
}

torch::stable::Tensor fill_stable(torch::stable::Tensor x) {
  STD_TORCH_CHECK(x.is_cuda() && x.device().type() == torch::headeronly::DeviceType::CUDA);
  void* stream;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  torch::stable::Tensor out = torch::stable::empty_like(x);
  fill<<<1, 32, 0, cudaStream_t(stream)>>>(static_cast<float*>(out.data_ptr()), x.numel());
  return out;
}

STABLE_TORCH_LIBRARY_IMPL(extension, CUDA, m) {
  m.impl("stable", TORCH_BOX(&fill_stable));
}
