// The types and constants of CUDA's runtime API.
#pragma once

#include <ladder/scheduler.h>

// clang-format off
enum cudaError {
  cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9, cudaErrorNoDevice = 100, cudaErrorInvalidDevice = 101,
  cudaErrorNotReady = 600, cudaErrorIllegalAddress = 700, cudaErrorLaunchOutOfResources = 701,
  cudaErrorAssert = 710, cudaErrorLaunchFailure = 719, cudaErrorNotSupported = 801,
  cudaErrorUnknown = 999
};
enum cudaMemcpyKind {
  cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize, cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaFuncCache {
  cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual
};
enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock, cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY,
  cudaDevAttrMaxGridDimZ, cudaDevAttrMaxSharedMemoryPerBlock,
  cudaDevAttrMaxSharedMemoryPerBlockOptin, cudaDevAttrWarpSize, cudaDevAttrMultiProcessorCount,
  cudaDevAttrMaxThreadsPerMultiProcessor, cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor
};
// clang-format on
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2;
using cudaError_t = cudaError;
using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;

// Compute capability 8.0, with few multiprocessors so that grids sized to the device stay small.
struct cudaDeviceProp {
  char name[256] = "Kernel Ladder simulator";
  int major = 8, minor = 0, multiProcessorCount = 4, warpSize = ladder::sim::kWarpSize;
  int maxThreadsPerBlock = ladder::sim::kMaxThreadsPerBlock, maxThreadsPerMultiProcessor = 2048;
  int maxThreadsDim[3] = {ladder::sim::kMaxBlock.x, ladder::sim::kMaxBlock.y,
                          ladder::sim::kMaxBlock.z};
  int maxGridSize[3] = {ladder::sim::kMaxGrid.x, ladder::sim::kMaxGrid.y, ladder::sim::kMaxGrid.z};
  int maxBlocksPerMultiProcessor = 32, regsPerBlock = 65536, regsPerMultiprocessor = 65536;
  size_t sharedMemPerBlock = ladder::sim::kDefaultSharedBytes;
  size_t sharedMemPerBlockOptin = ladder::sim::kMaxSharedBytes;
  size_t sharedMemPerMultiprocessor = 164 << 10, totalConstMem = 64 << 10;
  size_t totalGlobalMem = size_t{4} << 30;
};
