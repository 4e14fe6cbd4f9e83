// The host side of CUDA. Work is done by the time a call returns, so streams and events are idle.
#pragma once

#include <c10/core/CPUAllocator.h>
#include <driver_types.h>
#include <vector_types.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>

#define CUDART_VERSION 12080

// Each module has its own copy of this state.
namespace ladder::sim {

inline cudaDeviceProp properties;
inline size_t dynamic_shared_allowance = kDefaultSharedBytes;
inline thread_local cudaError_t last_error = cudaSuccess;
inline thread_local char last_error_reason[512];

// Becomes true on loading, if the module asks for the last error anywhere.
inline bool module_checks_errors = false;
template <int>
inline const bool checks_errors = module_checks_errors = true;

inline cudaError_t set_error(cudaError_t error, const char* reason) {
  std::snprintf(last_error_reason, sizeof last_error_reason, "%s", reason);
  return last_error = error;
}

struct Description {
  const char *name, *text;
};

inline Description describe(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return {"cudaSuccess", "no error"};
    case cudaErrorInvalidValue:
      return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation:
      return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorInvalidConfiguration:
      return {"cudaErrorInvalidConfiguration", "invalid configuration argument"};
    case cudaErrorInvalidDevice:
      return {"cudaErrorInvalidDevice", "invalid device ordinal"};
    default:
      return {"cudaErrorUnknown", "unknown error"};
  }
}

// Throws as PyTorch does, and adds the reason, which a GPU would not give.
inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  last_error = cudaSuccess;
  TORCH_CHECK(false, "CUDA error: ", describe(error).text, " (", +last_error_reason, ")");
}

inline cudaError_t succeed_if(bool valid, const char* reason) {
  return valid ? cudaSuccess : set_error(cudaErrorInvalidValue, reason);
}

template <typename T>
cudaError_t answer(T* where, std::type_identity_t<T> value) {
  *where = value;
  return cudaSuccess;
}

inline cudaStream_t current_stream() {
  void* stream;
  ladder_current_stream(0, &stream);
  return static_cast<cudaStream_t>(stream);
}

// A class template, so that only modules which call cudaMalloc pay to compile the map.
template <typename Memory = c10::DataPtr>
struct Heap {
  static inline std::mutex mutex;
  static inline std::map<const char*, std::pair<Memory, size_t>, std::greater<>> allocations;

  static cudaError_t allocate(void** pointer, size_t bytes) {
    if (bytes > properties.totalGlobalMem) {
      return set_error(cudaErrorMemoryAllocation, "the simulated device has 4 GiB");
    }
    if (bytes == 0) return answer(pointer, nullptr);
    Memory memory = c10::GetCPUAllocator()->allocate(bytes);
    *pointer = std::memset(memory.get(), 0xff, bytes);
    const std::lock_guard lock(mutex);
    allocations.try_emplace(static_cast<char*>(*pointer), std::move(memory), bytes);
    return cudaSuccess;
  }

  static cudaError_t release(void* pointer) {
    const std::lock_guard lock(mutex);
    return succeed_if(!pointer || allocations.erase(static_cast<char*>(pointer)),
                      "cudaFree was given a pointer that is not from cudaMalloc, or is freed");
  }

  static bool overruns(const void* pointer, size_t bytes) {
    const auto* start = static_cast<const char*>(pointer);
    const std::lock_guard lock(mutex);
    const auto below = allocations.lower_bound(start);
    if (below == allocations.end()) return bytes && !pointer;
    const size_t offset = start - below->first, size = below->second.second;
    return offset < size && bytes > size - offset;
  }
};

// A symbol is named directly, as in CUDA's C++ overloads; an address would not give its size.
template <typename T>
concept Symbol = !std::is_void_v<std::remove_pointer_t<T>>;

constexpr char kOverrun[] = "the range is null or runs past the end of its allocation";

}  // namespace ladder::sim

template <int N = 0>
cudaError_t cudaPeekAtLastError() {
  static_cast<void>(&ladder::sim::checks_errors<N>);
  return ladder::sim::last_error;
}

template <int N = 0>
cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError<N>();
  ladder::sim::last_error = cudaSuccess;
  return error;
}

inline const char* cudaGetErrorName(cudaError_t error) {
  return ladder::sim::describe(error).name;
}
inline const char* cudaGetErrorString(cudaError_t error) {
  return ladder::sim::describe(error).text;
}

template <typename T, typename Heap = ladder::sim::Heap<>>
cudaError_t cudaMalloc(T** pointer, size_t bytes, cudaStream_t = nullptr) {
  return Heap::allocate((void**)pointer, bytes);
}

template <typename Heap = ladder::sim::Heap<>>
cudaError_t cudaFree(void* pointer, cudaStream_t = nullptr) {
  return Heap::release(pointer);
}

template <typename Heap = ladder::sim::Heap<>>
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                       cudaStream_t = nullptr) {
  const bool fits = !Heap::overruns(to, bytes) && !Heap::overruns(from, bytes);
  if (fits && bytes) std::memmove(to, from, bytes);
  return ladder::sim::succeed_if(fits, ladder::sim::kOverrun);
}

template <typename Heap = ladder::sim::Heap<>>
cudaError_t cudaMemset(void* to, int value, size_t bytes, cudaStream_t = nullptr) {
  const bool fits = !Heap::overruns(to, bytes);
  if (fits && bytes) std::memset(to, value, bytes);
  return ladder::sim::succeed_if(fits, ladder::sim::kOverrun);
}

template <ladder::sim::Symbol T>
cudaError_t cudaMemcpyToSymbol(T& symbol, const void* from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  const bool fits = offset + bytes <= sizeof symbol;
  if (fits) std::memcpy((char*)&symbol + offset, from, bytes);
  return ladder::sim::succeed_if(fits, ladder::sim::kOverrun);
}

template <ladder::sim::Symbol T>
cudaError_t cudaMemcpyFromSymbol(void* to, T& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  const bool fits = offset + bytes <= sizeof symbol;
  if (fits) std::memcpy(to, (const char*)&symbol + offset, bytes);
  return ladder::sim::succeed_if(fits, ladder::sim::kOverrun);
}

template <ladder::sim::Symbol T>
cudaError_t cudaGetSymbolAddress(void** pointer, T& symbol) {
  return ladder::sim::answer(pointer, (void*)&symbol);
}

#define cudaMallocAsync cudaMalloc
#define cudaMallocManaged cudaMalloc
#define cudaMallocHost cudaMalloc
#define cudaFreeAsync cudaFree
#define cudaFreeHost cudaFree
#define cudaMemcpyAsync cudaMemcpy
#define cudaMemsetAsync cudaMemset
#define cudaMemcpyToSymbolAsync cudaMemcpyToSymbol
#define cudaMemcpyFromSymbolAsync cudaMemcpyFromSymbol

inline cudaError_t cudaDeviceSynchronize() {
  return cudaSuccess;
}
inline cudaError_t cudaThreadSynchronize() {
  return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) {
  return cudaSuccess;
}
inline cudaError_t cudaStreamQuery(cudaStream_t) {
  return cudaSuccess;
}
inline cudaError_t cudaStreamDestroy(cudaStream_t) {
  return cudaSuccess;
}
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, int = 0) {
  return cudaSuccess;
}
inline cudaError_t cudaStreamCreate(cudaStream_t* stream, unsigned = 0) {
  return ladder::sim::answer(stream, ladder::sim::current_stream());
}
inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned = 0) {
  return ladder::sim::answer(event, nullptr);
}
inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t = nullptr) {
  return cudaSuccess;
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t) {
  return cudaSuccess;
}
inline cudaError_t cudaEventDestroy(cudaEvent_t) {
  return cudaSuccess;
}
#define cudaStreamCreateWithFlags cudaStreamCreate
#define cudaEventCreateWithFlags cudaEventCreate

inline cudaError_t cudaGetDeviceCount(int* count) {
  return ladder::sim::answer(count, 1);
}
inline cudaError_t cudaGetDevice(int* device) {
  return ladder::sim::answer(device, 0);
}
inline cudaError_t cudaSetDevice(int device) {
  return device <= 0 ? cudaSuccess
                     : ladder::sim::set_error(cudaErrorInvalidDevice, "there is one device");
}
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return ladder::sim::answer(properties, {});
}
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const cudaDeviceProp device;
  const int in_order[] = {device.maxThreadsPerBlock,
                          device.maxGridSize[0],
                          device.maxGridSize[1],
                          device.maxGridSize[2],
                          int(device.sharedMemPerBlock),
                          int(device.sharedMemPerBlockOptin),
                          device.warpSize,
                          device.multiProcessorCount,
                          device.maxThreadsPerMultiProcessor,
                          device.major,
                          device.minor};
  return ladder::sim::answer(value, in_order[attribute]);
}

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute attribute, int bytes) {
  using namespace ladder::sim;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  const bool fits = size_t(bytes) <= kMaxSharedBytes;
  if (fits) dynamic_shared_allowance = std::max<size_t>(dynamic_shared_allowance, bytes);
  return succeed_if(fits, "a block can opt in to at most 163 KiB of shared memory");
}

template <typename Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel, cudaFuncCache) {
  return cudaSuccess;
}
