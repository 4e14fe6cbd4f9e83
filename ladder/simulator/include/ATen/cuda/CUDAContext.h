// PyTorch's streams, guards and checks, for one device whose tensors are really on the CPU.
#pragma once

#include <ATen/ATen.h>
#include <ATen/ceil_div.h>
#include <cuda.h>
#include <ladder/language.h>

#define C10_CUDA_CHECK(...) ::ladder::sim::check(__VA_ARGS__)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define C10_MAX_THREADS_PER_BLOCK(threads) ((threads) <= 1024 ? (threads) : 256)
#define C10_LAUNCH_BOUNDS_0
#define C10_LAUNCH_BOUNDS_1(...)
#define C10_LAUNCH_BOUNDS_2(...)

// The stable ABI reaches the same things through C functions.
#define aoti_torch_get_current_cuda_stream ladder_current_stream
#define LADDER_STD_CUDA_CHECK C10_CUDA_CHECK
#define LADDER_STD_CUDA_KERNEL_LAUNCH_CHECK C10_CUDA_KERNEL_LAUNCH_CHECK

namespace torch::headeronly {
template <typename T>
struct RestrictPtrTraits {
  using PtrType = T*;
};
}  // namespace torch::headeronly

namespace c10::cuda {

class CUDAStream {
 public:
  explicit CUDAStream(cudaStream_t handle) : handle_(handle) {}
  operator cudaStream_t() const { return handle_; }
  cudaStream_t stream() const { return handle_; }
  Device device() const { return kCPU; }
  DeviceIndex device_index() const { return 0; }
  bool query() const { return true; }
  void synchronize() const {}

 private:
  cudaStream_t handle_;
};

inline CUDAStream getDefaultCUDAStream(int = -1) {
  return CUDAStream(nullptr);
}
inline CUDAStream getCurrentCUDAStream(int = -1) {
  return CUDAStream(ladder::sim::current_stream());
}
inline CUDAStream getStreamFromPool(bool = false, int = -1) {
  return getCurrentCUDAStream();
}
inline void setCurrentCUDAStream(CUDAStream) {}
inline void stream_synchronize(cudaStream_t) {}
inline void device_synchronize(int = -1) {}
inline DeviceIndex device_count() {
  return 1;
}
inline DeviceIndex current_device() {
  return 0;
}
inline void set_device(int device) {
  C10_CUDA_CHECK(cudaSetDevice(device));
}

struct CUDAGuard {
  template <typename... Target>
  explicit CUDAGuard(const Target&...) {}
  CUDAGuard(const CUDAGuard&) = delete;
  ~CUDAGuard() {}
  void set_device(Device) {}
  void set_index(int) {}
};
using OptionalCUDAGuard = CUDAGuard;
using CUDAStreamGuard = CUDAGuard;
using OptionalCUDAStreamGuard = CUDAGuard;

}  // namespace c10::cuda

namespace at {

using torch::headeronly::RestrictPtrTraits;

namespace cuda {
inline bool is_available() {
  return true;
}
inline int64_t getNumGPUs() {
  return 1;
}
inline int warp_size() {
  return warpSize;
}
inline cudaDeviceProp* getDeviceProperties(int) {
  return &ladder::sim::properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() {
  return getDeviceProperties(0);
}
}  // namespace cuda

inline void ladder_checkSameGPU(CheckedFrom, const TensorArg&, const TensorArg&) {}
inline void ladder_checkAllSameGPU(CheckedFrom, ArrayRef<TensorArg>) {}

}  // namespace at

namespace ladder::sim {
inline bool needs_cpu_tensor(Site site) {
  TORCH_CHECK(false, site.file, ":", site.line,
              ": this check asks for a CPU tensor, and the simulator does not model mixed CPU and "
              "CUDA tensors; every tensor counts as a CUDA tensor");
}
}  // namespace ladder::sim
