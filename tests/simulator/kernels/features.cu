// One small operator for each part of CUDA that the simulator models. nvcc compiles this too.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <torch/library.h>

#include <ATen/cuda/Atomic.cuh>
#include <cassert>

#include "shared.cuh"

using at::Tensor;

constexpr unsigned kAllLanes = 0xffffffff;

static Tensor integers(at::IntArrayRef shape) {
  return at::zeros(shape, at::dtype(at::kInt).device(at::kCUDA));
}

static dim3 to_dim3(at::IntArrayRef size) {
  return dim3(size[0], size[1], size[2]);
}

// Launches.

__global__ void write_indices(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out += 6 * (block * blockDim.x * blockDim.y * blockDim.z + thread);  // a thread's own copy
  for (unsigned index :
       {blockIdx.z, blockIdx.y, blockIdx.x, threadIdx.z, threadIdx.y, threadIdx.x}) {
    *out++ = index;
  }
}

Tensor indices(at::IntArrayRef grid, at::IntArrayRef block) {
  Tensor out = integers({grid[2], grid[1], grid[0], block[2], block[1], block[0], 6});
  write_indices<<<to_dim3(grid), to_dim3(block)>>>(out.data_ptr<int>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

namespace forms {
template <typename T, int A = 1, int B = 1>
__global__ void add(T* out, const int* extra = nullptr, int times = 1) {
  *out += A * B * times + (extra ? *extra : 0);
}
__global__ void overloaded(int* out, int) {
  *out = 1;
}
__global__ void overloaded(int* out, float2) {
  *out = 2;
}
}  // namespace forms

#define LAUNCH(kernel, ...) forms::kernel<int, 2, 3><<<1, 1>>>(__VA_ARGS__)
#define ONE_THREAD(stream) <<<1, 1, 0, stream>>>
#define KERNEL __global__ void
#define DEFINE_SETTER(n)     \
  KERNEL set_##n(int* out) { \
    *out = n;                \
  }
DEFINE_SETTER(7)

// clang-format off
Tensor launch_forms() {
  Tensor out = integers({9});
  int* next = out.data_ptr<int>();
  forms::add<<<1, 1>>>(next++);
  LAUNCH(add, next++, NULL, 2);
  ::forms::add<int,
               (4 > 3) + 4> << <8 >> 3, 1 >> > (next++, 0);
  forms::overloaded<<<1, 1>>>(next++, 5);
  if (next) forms::overloaded<<<dim3{1, 1}, 1>>>(next++, {1.f, 2.f}); else set_7<<<1, 1>>>(next);
  void (*table[])(int*) = {set_7};
  table[0]<<<1, 1>>>(next++);
  (*table[0])<<<1, 1>>>(next++);
  set_7 ONE_THREAD(at::cuda::getCurrentCUDAStream()) (next++);
  forms::add<<<3, 1>>>(next++);
  return out;
}
// clang-format on

template <typename T>
__global__ void __launch_bounds__(64)
    transpose_tiles(at::PackedTensorAccessor32<T, 2, at::RestrictPtrTraits> x,
                    at::PackedTensorAccessor64<T, 2> out) {
  __shared__ T tile[8][8 + 1];
  int row = blockIdx.y * 8 + threadIdx.y, col = blockIdx.x * 8 + threadIdx.x;
  if (row < x.size(0) && col < x.size(1)) tile[threadIdx.y][threadIdx.x] = x[row][col];
  __syncthreads();
  row = blockIdx.x * 8 + threadIdx.y, col = blockIdx.y * 8 + threadIdx.x;
  if (row < out.size(0) && col < out.size(1)) out[row][col] = tile[threadIdx.x][threadIdx.y];
}

Tensor transpose(const Tensor& x) {
  CHECK_CUDA(x);
  const c10::cuda::OptionalCUDAGuard guard(device_of(x));
  Tensor out = at::empty({x.size(1), x.size(0)}, x.options());
  const dim3 gridDim(ceil_div(x.size(1), 8), ceil_div(x.size(0), 8));
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "transpose", [&] {
    transpose_tiles<scalar_t><<<gridDim, dim3(8, 8), 0, at::cuda::getCurrentCUDAStream()>>>(
        x.packed_accessor32<scalar_t, 2, at::RestrictPtrTraits>(),
        out.packed_accessor64<scalar_t, 2>());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return out;
}

__global__ void do_nothing() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void many_barriers() {
  for (int i = 0; i < 1000; ++i) __syncthreads();
}
__global__ void half_full(char* out) {
  __shared__ char bytes[24 << 10];
  bytes[threadIdx.x] = 1;
  if (out) *out = bytes[0];
}

void launch(c10::string_view kernel, at::IntArrayRef grid, at::IntArrayRef block, int64_t shared) {
  if (kernel == "plain") do_nothing<<<to_dim3(grid), to_dim3(block), shared>>>();
  if (kernel == "bounded") bounded<<<to_dim3(grid), to_dim3(block), shared>>>();
  if (kernel == "many_barriers") many_barriers<<<to_dim3(grid), to_dim3(block), shared>>>();
  if (kernel == "half_full") half_full<<<to_dim3(grid), to_dim3(block), shared>>>(nullptr);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

// Shared memory and barriers.

template <typename T>
__global__ void sum_rows(const T* __restrict__ x, T* out, int cols) {
  extern __shared__ __align__(sizeof(T)) unsigned char bytes[];
  T* partial = reinterpret_cast<T*>(bytes);
  const int t = threadIdx.x;
  partial[t] = 0;
  for (int col = t; col < cols; col += blockDim.x) partial[t] += __ldg(&x[blockIdx.x * cols + col]);
#pragma unroll
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t >= half) return;  // threads that have returned hold up no barrier
    partial[t] += partial[t + half];
  }
  out[blockIdx.x] = partial[0];
}

Tensor row_sums(const Tensor& x, int64_t threads) {
  Tensor out = at::empty({x.size(0)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "row_sums", ([&] {
                               sum_rows<<<x.size(0), threads, threads * sizeof(scalar_t)>>>(
                                   x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), x.size(1));
                             }));
  return out;
}

__shared__ int at_file_scope[4];

__global__ void declare_shared(int* out) {
  static __shared__ int a[4], b[2][2];
  volatile __shared__ int scalar;
  __shared__ union {
    float real;
    int bits;
  } pun;
  extern __shared__ int first[], alias[];
  const int t = threadIdx.x;
  [=] { a[t] = t + blockIdx.x; }();
  b[t / 2][t % 2] = 10 * t;
  at_file_scope[t] = 100 * t;
  first[t] = 1000 * t;
  if (t == 0) scalar = sizeof(b), pun.real = 0;
  __syncthreads();
  const int o = 3 - t;
  out[4 * blockIdx.x + t] =
      a[o] + b[o / 2][o % 2] + at_file_scope[o] + alias[o] + scalar + pun.bits;
}

__global__ void read_unwritten(int* out) {
  __shared__ int cell;
  out[blockIdx.x] = cell;
  cell = 5;
}

__global__ void vote_in_block(int* out) {
  const int t = threadIdx.x;
  if (t >= 70) return;
  out += 5 * t;
  out[0] = __syncthreads_count(t % 2);
  out[1] = __syncthreads_and(t < 70) != 0;
  out[2] = __syncthreads_and(t != 69) != 0;
  out[3] = __syncthreads_or(t == 69) != 0;
  out[4] = __syncthreads_or(0) != 0;
}

// Warps.

__global__ void shuffle(int* out) {
  const int t = threadIdx.x;
  out += 8 * t;
  out[0] = __shfl_sync(kAllLanes, t, 35);
  out[1] = __shfl_sync(kAllLanes, t, -1, 8);
  out[2] = __shfl_up_sync(kAllLanes, t, 3, 16);
  out[3] = __shfl_down_sync(kAllLanes, double(t), 5, 8);
  out[4] = __shfl_xor_sync(kAllLanes, t, 8, 8);
  out[5] = __half2int_rn(__shfl_xor_sync(kAllLanes, __int2half_rn(t), 1));
  out[6] = t % 2 ? __shfl_sync(0xaaaaaaaa, t, 1) : __shfl_sync(0x55555555, t, 2);
  out[7] = __reduce_add_sync(kAllLanes, t);
}

__global__ void vote_in_warp(int* out) {
  __shared__ int passed[20];
  const int t = threadIdx.x;
  if (t >= 20) return;
  out += 6 * t;
  out[0] = __ballot_sync(kAllLanes, t % 4 == 0);
  out[1] = __all_sync(kAllLanes, t < 20) != 0;
  out[2] = __any_sync(kAllLanes, t > 20) != 0;
  out[3] = __match_any_sync(kAllLanes, t / 4);
  if (t < 3) out[4] = __activemask();
  passed[t] = t;
  __syncwarp();
  out[5] = passed[19 - t];
}

// The style from before __syncwarp, in both directions.
__global__ void volatile_warp(int* out) {
  __shared__ int storage[128];
  volatile int* sums = storage;
  volatile int* scan = storage + 96;
  const int t = threadIdx.x;
  sums[t] = t;
  sums[t + 32] = 0;
  scan[t - 32] = 0;
  scan[t] = t;
  for (int step = 1; step < 32; step *= 2) {
    if (t < 16 / step) sums[t] += sums[t + 16 / step];
    scan[t] += scan[t - step];
  }
  out[2 * t] = sums[0];
  out[2 * t + 1] = scan[t];
}

// Atomics.

__device__ float atomicMax(float* address, float value) {
  int* bits = reinterpret_cast<int*>(address);
  int old = *bits, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (old != assumed);
  return __int_as_float(old);
}

__global__ void update_atomically(int* out) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(out, t);
  atomicSub(out + 1, 2);
  atomicMin(out + 2, 50 - t);
  atomicMax(out + 3, t);
  atomicOr(out + 4, 1 << t % 5);
  atomicXor(out + 5, t + 1);
  atomicInc(reinterpret_cast<unsigned*>(out + 6), 9);
  atomicDec(reinterpret_cast<unsigned*>(out + 7), 9);
  atomicMax(reinterpret_cast<float*>(out + 8), t % 3);
  while (atomicCAS(out + 9, 0, 1) != 0) {
  }
  __threadfence();
  out[10] += 1;
  __threadfence();
  atomicExch(out + 9, 0);
}

__global__ void wait_for_later_threads(int* out) {
  volatile int* flags = out;
  if (threadIdx.x == 0) {
    while (atomicAdd(out, 0) == 0) {
    }
    flags[1] = 2;
  } else if (threadIdx.x == 1) {
    while (flags[1] == 0) {
    }
    out[2] = 3;
  } else if (threadIdx.x == 63) {
    atomicExch(out, 1);
  }
}

template <typename T>
__global__ void scatter(const T* x, const int64_t* bins, T* out, int n) {
  CUDA_1D_LOOP(i, n) gpuAtomicAdd(out + bins[i], x[i]);
}

Tensor scatter_add(const Tensor& x, const Tensor& bins, int64_t size) {
  Tensor out = at::zeros({size}, x.options());
  AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scatter_add", [&] {
    scatter<<<2, 32>>>(x.data_ptr<scalar_t>(), bins.data_ptr<int64_t>(), out.data_ptr<scalar_t>(),
                       x.numel());
  });
  return out;
}

// Types and intrinsics.

static_assert(alignof(float4) == 16 && alignof(float3) == 4 && alignof(uchar4) == 4);
static_assert(sizeof(__half) == 2 && alignof(half2) == 4 && sizeof(nv_bfloat162) == 4);

__global__ void integer_intrinsics(int* out) {
  const int4 packed = make_int4(__popc(0xf0f0), __clz(1), __ffs(8), __brev(1u << 30));
  *reinterpret_cast<int4*>(out) = packed;
  out += 4;
  *out++ = __byte_perm(0x33221100, 0x77665544, 0x0527);
  *out++ = __umulhi(1u << 31, 6);
  *out++ = __mul24(-3, 5);
  *out++ = __float2int_rn(2.5f);
  *out++ = __float2int_rd(-0.5f);
  *out++ = __float2int_rz(1e20f);
  *out++ = __funnelshift_l(0x80000000, 1, 1);
  *out++ = __dp4a(0x01ff0203, 0x01010101, 10);
  *out++ = min(threadIdx.x + 5, 3) + max(int64_t{1}, int64_t{2});
  *out++ = fmaxf(NAN, 2.f) + max(NAN, 3.f) + min(4.0, NAN);
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 700
  *out++ = warpSize;
#endif
}

__global__ void apply_math(const float* x, float* out) {
  const float v = x[threadIdx.x];
  out += 8 * threadIdx.x;
  __sincosf(v, &out[0], &out[1]);
  out[2] = rsqrtf(v);
  out[3] = __expf(v) + __logf(v);
  out[4] = __saturatef(v) * __fdividef(1, v);
  out[5] = normcdff(v);
  out[6] = cospif(v);
  out[7] = __fadd_rn(__fmul_rn(v, v), -__fmul_rn(v, v)) * 1e9f;
}

Tensor math(const Tensor& x) {
  Tensor out = at::empty({x.numel(), 8}, x.options());
  apply_math<<<1, x.numel()>>>(x.data_ptr<float>(), out.data_ptr<float>());
  return out;
}

__global__ void half_math(const at::Half* a, const at::Half* b, at::Half* out) {
  const int t = threadIdx.x;
  const __half x = a[t], y = static_cast<__half>(b[t]);
  const half2 both = __hmul2(__halves2half2(x, y), __float2half2_rn(3));
  out += 6 * t;
  out[0] = __hadd(x, y);
  out[1] = static_cast<at::Half>(__hfma(x, y, x));
  out[2] = __high2half(both);
  out[3] = __float2half(__half2float(x) / __half2float(y));
  out[4] = __hgt(x, y) ? x : __hneg(y);
  out[5] = __float2half_rd(__half2float(x) * __half2float(y));
}

__global__ void bfloat16_math(const nv_bfloat16* a, const nv_bfloat16* b, nv_bfloat16* out) {
  const int t = threadIdx.x;
  const nv_bfloat16 x = a[t], y = b[t];
  out += 6 * t;
  out[0] = x + y;
  out[1] = __hfma(x, y, x);
  out[2] = __hmul2(__halves2bfloat162(x, y), __float2bfloat162_rn(3)).y;
  out[3] = __hdiv(x, y);
  out[4] = x > y ? x : -y;
  out[5] = __float2bfloat16_rd(__bfloat162float(x) * __bfloat162float(y));
}

Tensor narrow_math(const Tensor& a, const Tensor& b) {
  Tensor out = at::empty({a.numel(), 6}, a.options());
  if (a.scalar_type() == at::kHalf) {
    half_math<<<1, a.numel()>>>(a.data_ptr<at::Half>(), b.data_ptr<at::Half>(),
                                out.data_ptr<at::Half>());
  } else {
    bfloat16_math<<<1, a.numel()>>>((nv_bfloat16*)a.data_ptr(), (nv_bfloat16*)b.data_ptr(),
                                    (nv_bfloat16*)out.data_ptr());
  }
  return out;
}

// The runtime API.

__constant__ int weights[2], offset = 100;
__device__ int calls;

__global__ void weigh(int* data) {
  data[threadIdx.x] += weights[threadIdx.x % 2] + offset;
  atomicAdd(&calls, 1);
}

std::vector<int64_t> runtime_api() {
  int host[5] = {1, 2}, zero = 0, *device;
  C10_CUDA_CHECK(cudaMalloc(&device, 4 * sizeof(int)));
  C10_CUDA_CHECK(cudaMemset(device, 0, 4 * sizeof(int)));
  C10_CUDA_CHECK(cudaMemcpy(device, host, 2 * sizeof(int), cudaMemcpyHostToDevice));
  const int host_weights[] = {10, 20};
  C10_CUDA_CHECK(cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights));
  C10_CUDA_CHECK(cudaMemcpyToSymbol(calls, &zero, sizeof zero));
  weigh<<<1, 4>>>(device);
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  C10_CUDA_CHECK(cudaMemcpyAsync(host, device, 4 * sizeof(int), cudaMemcpyDeviceToHost, 0));
  C10_CUDA_CHECK(cudaMemcpyFromSymbol(host + 4, calls, sizeof(int)));
  std::vector<int64_t> results(host, host + 5);
  results.push_back(cudaMemset(device + 1, 0, 4 * sizeof(int)));
  C10_CUDA_CHECK(cudaFree(device));
  results.push_back(cudaFree(device));
  do_nothing<<<0, 1>>>();
  results.push_back(cudaPeekAtLastError());
  results.push_back(cudaGetLastError());
  results.push_back(cudaGetLastError());
  return results;
}

// Output and faults.

__global__ void print(int*) {
  printf("block %d thread %d\n", blockIdx.x, threadIdx.x);
}

__global__ void fail_assert(int*) {
  __syncthreads();
  assert(blockIdx.x * blockDim.x + threadIdx.x != 37);
}

// clang-format off
__global__ void split_barrier(int* out) {
  if (threadIdx.x < 5) { __syncthreads(); *out = 1; } else { __syncthreads(); }
}
// clang-format on

__global__ void absent_lanes(int* out) {
  if (threadIdx.x < 16) *out = __shfl_down_sync(kAllLanes, 1, 1);
  __syncthreads();
}

__global__ void outside_mask(int* out) {
  *out = __ballot_sync(0xffff, 1);
}

__global__ void wait_for_later_block(int* out) {
  if (blockIdx.x == 1) atomicExch(out, 1);
  while (atomicAdd(out, 0) == 0) {
  }
}

#define NAMED(kernel) {#kernel, kernel}

Tensor run(c10::string_view name, int64_t blocks, int64_t threads, at::IntArrayRef shape) {
  const std::pair<const char*, void (*)(int*)> kernels[] = {
      NAMED(declare_shared),      NAMED(read_unwritten),
      NAMED(vote_in_block),       NAMED(shuffle),
      NAMED(vote_in_warp),        NAMED(volatile_warp),
      NAMED(update_atomically),   NAMED(wait_for_later_threads),
      NAMED(integer_intrinsics),  NAMED(print),
      NAMED(fail_assert),         NAMED(split_barrier),
      NAMED(absent_lanes),        NAMED(outside_mask),
      NAMED(wait_for_later_block)};
  Tensor out = integers(shape);
  for (auto kernel : kernels) {
    if (name == kernel.first) kernel.second<<<blocks, threads, 16>>>(out.data_ptr<int>());
  }
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

TORCH_LIBRARY(features, m) {
  m.def("indices", indices);
  m.def("launch_forms", launch_forms);
  m.def("launch", launch);
  m.def("transpose", transpose);
  m.def("row_sums", row_sums);
  m.def("scatter_add", scatter_add);
  m.def("math", math);
  m.def("narrow_math", narrow_math);
  m.def("runtime_api", runtime_api);
  m.def("run", run);
}
