// A warp is 32 neighbouring values of threadIdx.x, so x must be the direction of the columns,
// whose stride is 1, in the kernel and in the grid. That rows are read in reverse costs nothing.
#include <c10/cuda/CUDAGuard.h>

__global__ void flip(at::PackedTensorAccessor32<const float, 2> x,
                     at::PackedTensorAccessor32<float, 2> out) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= x.size(0) || col >= x.size(1)) return;
  out[row][col] = x[x.size(0) - 1 - row][col];
}

at::Tensor upside_down(const at::Tensor& x) {
  const c10::cuda::CUDAGuard on_device(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (x.numel() == 0) return out;
  const dim3 block(64, 4);
  const dim3 grid((x.size(1) + block.x - 1) / block.x, (x.size(0) + block.y - 1) / block.y);
  flip<<<grid, block, 0, c10::cuda::getCurrentCUDAStream()>>>(x.packed_accessor32<const float, 2>(),
                                                              out.packed_accessor32<float, 2>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
