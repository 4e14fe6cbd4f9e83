// The tuned search of three_nn and cube_select: every query meets every point of its cloud.
// Points wait in shared memory, each is used for two queries, and one branch dismisses eight.
#pragma once

#include <limits>

#include "launch.cuh"

constexpr int kSearchThreads = 128, kQueriesPerThread = 2;
constexpr int kQueriesPerBlock = kSearchThreads * kQueriesPerThread;
constexpr int kBatchPoints = 8, kTilePoints = 512;

template <typename T>
using Clouds = at::PackedTensorAccessor64<const T, 3>;

// Eight points, read a pack at a time from a tile that holds x, y, z, x, y, z and so on.
template <typename T>
struct PointBatch {
  Pack<T, kWidest<T>> packs[3 * kBatchPoints / kWidest<T>];

  __device__ explicit PointBatch(const T* xyz) {
#pragma unroll
    for (int i = 0; i < 3 * kBatchPoints; i += kWidest<T>) {
      packs[i / kWidest<T>] = load_pack<kWidest<T>>(xyz + i);
    }
  }
  __device__ T operator()(int point, int axis) const {
    return packs[(3 * point + axis) / kWidest<T>].values[(3 * point + axis) % kWidest<T>];
  }
};

template <typename T, typename Best>
__device__ void meet(const PointBatch<T>& batch, int64_t first, const T (&query)[3], Best& best) {
  T offsets[kBatchPoints][3], squared[kBatchPoints];
  T least = std::numeric_limits<T>::infinity();
#pragma unroll
  for (int k = 0; k < kBatchPoints; ++k) {
    T* d = offsets[k];
    for (int axis = 0; axis < 3; ++axis) d[axis] = batch(k, axis) - query[axis];
    squared[k] = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
    least = fmin(least, squared[k]);  // fmin passes over NaN.
  }
  if (!best.wants(least)) return;
#pragma unroll
  for (int k = 0; k < kBatchPoints; ++k) {
    if (best.wants(squared[k])) best.offer(squared[k], first + k, offsets[k]);
  }
}

// A Best is what one query has found. It has start(query), wants(squared distance),
// offer(squared distance, point, offset) and store(row of the result).
template <typename T, typename Best>
__global__ void __launch_bounds__(kSearchThreads)
    search_all_pairs(Clouds<T> queries, Clouds<T> points, Best nothing_yet) {
  __shared__ __align__(16) T tile[3 * kTilePoints];
  constexpr T kNowhere = std::numeric_limits<T>::quiet_NaN();  // Stands in past the end.
  const int64_t count = queries.size(1), groups = (count + kQueriesPerBlock - 1) / kQueriesPerBlock;
  const int64_t cloud = blockIdx.x / groups;
  const int64_t own = blockIdx.x % groups * kQueriesPerBlock + threadIdx.x;
  T query[kQueriesPerThread][3];
  Best best[kQueriesPerThread];
#pragma unroll
  for (int q = 0; q < kQueriesPerThread; ++q) {
    const int64_t i = own + q * kSearchThreads;
    for (int axis = 0; axis < 3; ++axis)
      query[q][axis] = i < count ? queries[cloud][i][axis] : kNowhere;
    best[q] = nothing_yet;
    best[q].start(i);
  }
  for (int64_t first = 0; first < points.size(1); first += kTilePoints) {
    const int filled = min(points.size(1) - first, int64_t(kTilePoints));
#pragma unroll
    for (int i = 0; i < 3 * kTilePoints; i += kSearchThreads) {
      const int point = (i + threadIdx.x) / 3, axis = (i + threadIdx.x) % 3;
      tile[i + threadIdx.x] = point < filled ? points[cloud][first + point][axis] : kNowhere;
    }
    __syncthreads();
    for (int point = 0; point < filled; point += kBatchPoints) {
      const PointBatch<T> batch(tile + 3 * point);
#pragma unroll
      for (int q = 0; q < kQueriesPerThread; ++q) meet(batch, first + point, query[q], best[q]);
    }
    __syncthreads();
  }
#pragma unroll
  for (int q = 0; q < kQueriesPerThread; ++q) {
    const int64_t i = own + q * kSearchThreads;
    if (i < count) best[q].store(cloud * count + i);
  }
}

template <typename T, typename Best>
void launch_search(const at::Tensor& queries, const at::Tensor& points, Best nothing_yet) {
  if (queries.numel() == 0) return;
  const c10::cuda::CUDAGuard on_device(queries.device());
  const int64_t blocks = queries.size(0) * blocks_for(queries.size(1), kQueriesPerBlock);
  search_all_pairs<T, Best><<<blocks_for(blocks, 1), kSearchThreads, 0, current_stream()>>>(
      queries.packed_accessor64<const T, 3>(), points.packed_accessor64<const T, 3>(), nothing_yet);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}
