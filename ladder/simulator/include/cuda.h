// Extensions include this for the version alone; the driver API is not modelled.
#pragma once

#include <cuda_runtime.h>

#define CUDA_VERSION CUDART_VERSION
