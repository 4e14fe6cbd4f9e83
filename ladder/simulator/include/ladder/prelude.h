// What nvcc and PyTorch's CUDA headers would provide. Precompiled, and seen by every source.
#pragma once

// assert() and CUDA_KERNEL_ASSERT() end here, where a kernel's failure becomes an exception.
#define __assert_fail ladder_assert_fail

// A stable-ABI build forbids ATen to its own code, not to the simulator's.
#pragma push_macro("TORCH_TARGET_VERSION")
#pragma push_macro("TORCH_STABLE_ONLY")
#undef TORCH_TARGET_VERSION
#undef TORCH_STABLE_ONLY

#include <ATen/ATen.h>
#include <ATen/AccumulateType.h>
#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/detail/KernelUtils.h>
#include <ladder/bits.h>
#include <torch/library.h>

#include <ATen/cuda/ApplyGridUtils.cuh>
#include <ATen/cuda/Atomic.cuh>
#include <cassert>
#include <cstdio>

#pragma pop_macro("TORCH_STABLE_ONLY")
#pragma pop_macro("TORCH_TARGET_VERSION")

// Extensions often open or rename these without using them. Any use is refused by name.
namespace cooperative_groups {}
namespace nvcuda {}
namespace cub {}
namespace thrust {}
