// CUDA kernels for test_counts.py and test_faults.py. Each takes x, out and two integers whose
// meaning is its own; a comment tags the lines that a test looks for.
// clang-format off
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <torch/library.h>

#define STREAM at::cuda::getCurrentCUDAStream()
#define OPERATOR(name, ...)                                                    \
  void name##_op(const at::Tensor& xs, at::Tensor outs, int64_t a, int64_t b) { \
    [[maybe_unused]] float *x = xs.data_ptr<float>(), *out = outs.data_ptr<float>(); \
    __VA_ARGS__;                                                               \
  }                                                                            \
  TORCH_LIBRARY_FRAGMENT(traced, m) { m.def(#name, name##_op); }
#define KERNEL(name) __global__ void name(const float* x, float* out, int a, int b)
#define LAUNCH(name, grid, block) OPERATOR(name, name<<<grid, block, 256, STREAM>>>(x, out, a, b))

// Counts.

KERNEL(strided) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i * a + b];  // strided
}
LAUNCH(strided, 2, 32)

KERNEL(wide) {
  float4 four = reinterpret_cast<const float4*>(x + b)[threadIdx.x];  // wide
  four.x += four.w;
  reinterpret_cast<float4*>(out)[threadIdx.x] = four;
}
LAUNCH(wide, 1, 32)

KERNEL(transpose) {
  const int row = blockIdx.y * a + threadIdx.y, col = blockIdx.x * a + threadIdx.x;
  out[col * 64 + row] = x[row * 64 + col];
}
LAUNCH(transpose, dim3(64 / a, 64 / a), dim3(a, a))

KERNEL(tiled) {
  __shared__ float tile[32 * 33];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32, lane = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y * a + lane] = x[(top + y) * 64 + left + lane];  // fill
  if (!b) __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[(left + y) * 64 + top + lane] = tile[lane * a + y];  // drain
}
LAUNCH(tiled, dim3(2, 2), dim3(32, 8))

template <class T>
__device__ void read_banks(T* out, int stride) {
  __shared__ T words[1024];
  for (int i = threadIdx.x; i < 1024; i += 32) words[i] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = words[threadIdx.x * stride];
}

KERNEL(banks) {
  if (b == 1) read_banks(reinterpret_cast<char*>(out), a);
  if (b == 4) read_banks(out, a);
  if (b == 8) read_banks(reinterpret_cast<float2*>(out), a);
  if (b == 16) read_banks(reinterpret_cast<float4*>(out), a);
}
LAUNCH(banks, 1, 32)

KERNEL(one_lane_a_turn) {
  for (int turn = 0; turn < a; ++turn) {
    if (turn % 32 == threadIdx.x) out[threadIdx.x] = x[turn];
  }
}
LAUNCH(one_lane_a_turn, 1, 32)

// In round r, lane r % 32 alone goes round the inner loop b times; the others go round once.
KERNEL(ragged) {
  float total = 0;
  for (int round = 0; round < a; ++round) {
    const int trips = threadIdx.x == round % 32 ? b : 1;
    for (int k = 0; k < trips; ++k) total += x[(round + k) * 32 + threadIdx.x];
  }
  out[threadIdx.x] = total;
}
LAUNCH(ragged, 1, 32)

KERNEL(branches) {
  if (threadIdx.x % 2) {
    out[threadIdx.x] = x[threadIdx.x];
  } else {
    atomicAdd(out + 64, 1.f);
  }
}
LAUNCH(branches, 1, 48)

// Faults. With a == 0 each of these is correct.

KERNEL(past_shared) {
  __shared__ float row[32];
  extern __shared__ float dynamic[];
  row[threadIdx.x + (a == 1)] = x[threadIdx.x];         // past_shared
  dynamic[2 * threadIdx.x + (a == 2) * 2] = x[0];       // past_shared
  __syncthreads();
  out[threadIdx.x] = row[threadIdx.x] + dynamic[2 * threadIdx.x];
}
LAUNCH(past_shared, 1, 32)

KERNEL(unwritten) {
  __shared__ float total;
  if (threadIdx.x == 0 && (!a || blockIdx.x == 0)) total = 0;
  __syncthreads();
  atomicAdd(&total, x[threadIdx.x]);  // unwritten
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}
LAUNCH(unwritten, 2, 32)

KERNEL(refill) {
  __shared__ float tile[64];
  float total = 0;
  for (int round = 0; round < 2; ++round) {
    tile[threadIdx.x] = x[round * 64 + threadIdx.x];  // refill
    __syncthreads();
    total += tile[63 - threadIdx.x];  // refill
    if (!a) __syncthreads();
  }
  out[threadIdx.x] = total;
}
LAUNCH(refill, 1, 64)

KERNEL(across_blocks) {
  if (a) {
    out[0] += x[blockIdx.x];  // across_blocks
  } else {
    atomicAdd(out, x[blockIdx.x]);
  }
}
LAUNCH(across_blocks, 4, 1)

KERNEL(warp_only) {
  __shared__ float row[64];
  row[threadIdx.x] = x[threadIdx.x];  // warp_only
  __syncwarp(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000);
  out[threadIdx.x] = row[threadIdx.x ^ (a == 0 ? 1 : a == 1 ? 16 : 32)];  // warp_only
}
LAUNCH(warp_only, 1, 64)

KERNEL(last_block) {
  __shared__ bool last;
  if (threadIdx.x == 0) {
    out[2 + blockIdx.x] = x[blockIdx.x];  // last_block
    if (!a) __threadfence();
    last = atomicAdd(out + 1, 1.f) == 3;
  }
  __syncthreads();
  if (last && threadIdx.x == 1) out[0] = out[2] + out[3] + out[4] + out[5];  // last_block
}
LAUNCH(last_block, 4, 32)

KERNEL(one_flag) {
  out[0] = a ? x[threadIdx.x] : 1;  // one_flag
}
LAUNCH(one_flag, 2, 32)

KERNEL(divergent) {
  if (a && threadIdx.x < 16) {
    __syncthreads();  // divergent
  } else {
    __syncthreads();  // divergent
  }
}
LAUNCH(divergent, 1, 32)

__constant__ float weights[2] = {1, 2};
__constant__ float offsets[3];
__device__ float scale = 3;

KERNEL(idioms) {
  static const int table[] = {1, 0, 1, 0};
  float local[4] = {};
  local[threadIdx.x % 4] = weights[table[threadIdx.x % 4]] * scale;
  int* largest = reinterpret_cast<int*>(out);
  for (int old = *largest, assumed = -1; old != assumed;) {
    assumed = old;
    old = atomicCAS(largest, assumed, max(assumed, __float_as_int(local[a])));
  }
  // In place: every lane has read before the shuffle lets lane 0 write.
  float* row = out + 32 + blockIdx.x * 32;
  const float next = __shfl_down_sync(~0u, row[0] + x[threadIdx.x], 1);
  if (threadIdx.x == 0) row[0] = next;
}
LAUNCH(idioms, 2, 32)

KERNEL(past_constant) {
  out[threadIdx.x] = offsets[a ? threadIdx.x : 0];  // past_constant
}
LAUNCH(past_constant, 1, 4)

// Too long for g++ to inline by choice.
__device__ at::Half mix(at::Half h) {
  for (int k = 0; k < 3; ++k) h = h * (h + at::Half(tanhf(h * h))) + h / (h * h + h) - h * h * h;
  return h;
}

KERNEL(halves) {
  auto* row = reinterpret_cast<at::Half*>(out);
  row[threadIdx.x] = mix(row[threadIdx.x]);
  row[threadIdx.x + 32] = mix(row[threadIdx.x + 32]);
}
LAUNCH(halves, 1, 32)

__global__ void first(const float* x, float* out) {
  out[0] = x[0];  // first
}

template <class Accessor>
__global__ void through(Accessor x, float* out) {
  out[0] = x[threadIdx.x];  // through
}

float host_table[4];

OPERATOR(pointers, {
  std::vector<float> vector(4);
  float array[4] = {}, *allocated;
  cudaMalloc(&allocated, 16);
  float blob[4] = {};
  const at::Tensor kept = xs.clone(), moved = at::from_blob(blob, {4}).to(xs.device());
  const float* dead = xs.clone().data_ptr<float>();
  const float* sources[] = {allocated, kept.data_ptr<float>(), vector.data(), array, host_table,
                            dead,      nullptr,                allocated + 4, moved.data_ptr<float>()};
  if (b) cudaFree(allocated);
  first<<<1, 1, 0, STREAM>>>(sources[a], out);
})
OPERATOR(accessor, through<<<1, 1, 0, STREAM>>>(xs.packed_accessor32<float, 1>(), out);
         if (a) through<<<1, 1, 0, STREAM>>>(xs.accessor<float, 1>(), out))
OPERATOR(configured, first<<<a, b, 0, STREAM>>>(x, out))  // configured
OPERATOR(no_stream, first<<<1, 1>>>(x, out))              // no_stream
OPERATOR(resized, outs.resize_({9999}); first<<<1, 1, 0, STREAM>>>(x, outs.data_ptr<float>() + 9998))

// Gives this build instrumented copies of templates that the runtimes use too, and must not share.
__attribute__((used, optimize("O0"))) std::string templates(std::vector<std::string> words) {
  words.push_back(std::string("a").append("b").insert(0, "c") + std::to_string(1) + "d");
  return words[0];
}
