// PyTorch's atomics, which cover every dtype.
#pragma once

#include <ATen/NumericUtils.h>
#include <c10/util/BFloat16-math.h>
#include <ladder/cooperation.h>

#define LADDER_TORCH_ATOMIC(name, updated)                                                  \
  template <typename T>                                                                     \
  __attribute__((always_inline)) inline T name(T* address, std::type_identity_t<T> value) { \
    return ladder::sim::atomic(address, [=](T old) { return T(updated); });                 \
  }
LADDER_TORCH_ATOMIC(gpuAtomicAdd, old + value)
LADDER_TORCH_ATOMIC(gpuAtomicAddNoReturn, old + value)
LADDER_TORCH_ATOMIC(gpuAtomicMul, old* value)
LADDER_TORCH_ATOMIC(gpuAtomicMin, at::_isnan(value) || value < old ? value : old)
LADDER_TORCH_ATOMIC(gpuAtomicMax, at::_isnan(value) || value > old ? value : old)

inline c10::complex<double> gpuAtomicAdd(c10::complex<double>* address, c10::complex<double> z) {
  return {gpuAtomicAdd(&address->real_, z.real()), gpuAtomicAdd(&address->imag_, z.imag())};
}

// The legacy spelling. A template, so that an extension may bring its own overloads instead.
template <typename T>
  requires std::is_integral_v<T> || c10::is_reduced_floating_point_v<T>
__attribute__((always_inline)) inline T atomicAdd(T* address, std::type_identity_t<T> value) {
  return gpuAtomicAdd(address, value);
}
