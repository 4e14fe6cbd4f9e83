// Mistakes that people make in CUDA, each beside a right twin. A comment that holds a wrong
// kernel's name marks the line that the checker must point at.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <torch/library.h>

#include <vector>

using at::Tensor;

constexpr int kBlock = 64;

int blocks_for(int64_t n) {
  return (n + kBlock - 1) / kBlock;
}
cudaStream_t stream() {
  return at::cuda::getCurrentCUDAStream();
}

// Every kernel of this shape doubles its input, or sums it into out[0].
using Kernel = void (*)(const float*, float*, int);

template <Kernel kernel, bool kSums = false>
Tensor launched(const Tensor& x) {
  Tensor in = x.contiguous();
  Tensor out = kSums ? at::zeros({}, x.options()) : at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  kernel<<<blocks_for(x.numel()), kBlock, 0, stream()>>>(in.data_ptr<float>(),
                                                         out.data_ptr<float>(), x.numel());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

__global__ void twice(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];  // twice_vector
}

__global__ void twice_unguarded(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];  // twice_unguarded
}

__global__ void twice_tiled(const float* in, float* out, int n) {
  __shared__ float tile[kBlock];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) out[i] = 2 * tile[threadIdx.x];
}

__global__ void twice_past_the_tile(const float* in, float* out, int n) {
  __shared__ float tile[kBlock];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x + 1] = i < n ? in[i] : 0;  // twice_past_the_tile
  __syncthreads();
  if (i < n) out[i] = 2 * tile[threadIdx.x + 1];
}

__global__ void twice_diverging(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < 32) {
    __syncthreads();  // twice_diverging
  } else {
    __syncthreads();  // twice_diverging
  }
  if (i < n) out[i] = 2 * in[i];
}

__global__ void twice_conflicting(const float* in, float* out, int n) {
  __shared__ float tile[kBlock][32];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x][0] = i < n ? in[i] : 0;  // twice_conflicting
  __syncthreads();
  if (i < n) out[i] = 2 * tile[threadIdx.x][0];  // twice_conflicting
}

__global__ void twice_scattered(const float* in, float* out, int n) {
  int i = threadIdx.x * gridDim.x + blockIdx.x;
  if (i < n) out[i] = 2 * in[i];  // twice_scattered
}

enum Flaw { kNone, kNoBarrierAfterFilling, kNoBarrierBeforeRefilling, kTailUnfilled, kNotAtomic };

template <Flaw kFlaw>
__global__ void total(const float* in, float* out, int n) {
  __shared__ float tile[kBlock];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int half = 0; half < 2; ++half) {
    if (i < n || kFlaw != kTailUnfilled) {
      tile[threadIdx.x] = i < n ? in[i] / 2 : 0;  // total_early total_refilling
    }
    if (kFlaw != kNoBarrierAfterFilling) __syncthreads();
    if (threadIdx.x == kBlock - 1) {
      for (int j = 0; j < kBlock; ++j)
        sum += tile[j];  // total_early total_refilling total_unfilled
    }
    if (kFlaw != kNoBarrierBeforeRefilling) __syncthreads();
  }
  if (threadIdx.x == kBlock - 1 && kFlaw != kNotAtomic) atomicAdd(out, sum);
  if (threadIdx.x == kBlock - 1 && kFlaw == kNotAtomic) *out += sum;  // total_not_atomic
}

template <typename Accessor>
__global__ void twice_through(Accessor in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in.data()[i * in.stride(0)];  // twice_plain_accessor
}

template <bool kPacked>
Tensor twice_with_accessor(const Tensor& x) {
  Tensor out = at::empty(x.sizes(), x.options());
  int n = x.numel();
  if (n == 0) return out;
  auto launch = [&](auto in) {
    twice_through<<<blocks_for(n), kBlock, 0, stream()>>>(in, out.data_ptr<float>(), n);
  };
  kPacked ? launch(x.packed_accessor32<float, 1>()) : launch(x.accessor<float, 1>());
  return out;
}

enum Launch { kVector, kEmptyGrid, kOneBlock, kMuchShared, kDefaultStream };

template <Launch kHow>
Tensor twice_launched(const Tensor& x) {
  Tensor dense = x.contiguous(), out = at::empty(x.sizes(), x.options());
  float *in = dense.data_ptr<float>(), *to = out.data_ptr<float>();
  int n = x.numel(), grid = blocks_for(n);
  if (n == 0 && kHow != kEmptyGrid) return out;
  if (kHow == kVector) {
    std::vector<float> host(n);
    cudaMemcpy(host.data(), in, n * sizeof(float), cudaMemcpyDeviceToHost);
    twice<<<grid, kBlock, 0, stream()>>>(host.data(), to, n);
  }
  if (kHow == kEmptyGrid) twice<<<grid, kBlock, 0, stream()>>>(in, to, n);  // twice_empty_grid
  if (kHow == kOneBlock) twice<<<1, n, 0, stream()>>>(in, to, n);           // twice_one_block
  if (kHow == kMuchShared) twice<<<grid, kBlock, 1 << 20, stream()>>>(in, to, n);  // twice_greedy
  if (kHow == kDefaultStream) twice<<<grid, kBlock>>>(in, to, n);  // twice_default_stream
  if (kHow == kEmptyGrid) C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

Tensor twice_unlaunched(const Tensor& x) {
  return x * 2;
}

TORCH_LIBRARY(catalogue, m) {
#define DEFINE(name) m.def(#name, launched<name>)
  DEFINE(twice), DEFINE(twice_unguarded), DEFINE(twice_tiled), DEFINE(twice_past_the_tile);
  DEFINE(twice_diverging), DEFINE(twice_conflicting), DEFINE(twice_scattered);
  m.def("total", launched<total<kNone>, true>);
  m.def("total_early", launched<total<kNoBarrierAfterFilling>, true>);
  m.def("total_refilling", launched<total<kNoBarrierBeforeRefilling>, true>);
  m.def("total_unfilled", launched<total<kTailUnfilled>, true>);
  m.def("total_not_atomic", launched<total<kNotAtomic>, true>);
  m.def("twice_packed_accessor", twice_with_accessor<true>);
  m.def("twice_plain_accessor", twice_with_accessor<false>);
  m.def("twice_vector", twice_launched<kVector>);
  m.def("twice_empty_grid", twice_launched<kEmptyGrid>);
  m.def("twice_one_block", twice_launched<kOneBlock>);
  m.def("twice_greedy", twice_launched<kMuchShared>);
  m.def("twice_default_stream", twice_launched<kDefaultStream>);
  m.def("twice_unlaunched", twice_unlaunched);
}
