// PyTorch's own header will do, but it is empty unless it believes that nvcc is compiling it.
#pragma once

#define __CUDACC__
#define __CUDA_ARCH__ 800
#include_next <c10/cuda/CUDAMathCompat.h>
#undef __CUDA_ARCH__
#undef __CUDACC__
