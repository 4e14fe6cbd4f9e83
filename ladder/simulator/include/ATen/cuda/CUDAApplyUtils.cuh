// Extensions include this for what it includes. CUDA_tensor_apply itself is not modelled.
#pragma once

#include <ATen/cuda/detail/IndexUtils.cuh>
