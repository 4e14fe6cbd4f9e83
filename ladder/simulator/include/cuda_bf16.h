// Both 16-bit types come from one template.
#pragma once

#include <cuda_fp16.h>
