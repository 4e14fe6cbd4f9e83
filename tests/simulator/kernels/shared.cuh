// A header that both .cu and .cpp files include.
#pragma once

#define CHECK_CUDA(x) TORCH_CHECK(x.device().is_cuda(), #x " must be a CUDA tensor")
#define CUDA_1D_LOOP(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ __forceinline__
constexpr bool kCompiledAsCuda = true;
#else
#define HOST_DEVICE inline
constexpr bool kCompiledAsCuda = false;
#endif

HOST_DEVICE int ceil_div(int a, int b) {
  return (a + b - 1) / b;
}
