// The host half of an extension whose operators have both CPU and CUDA kernels.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "shared.cuh"

using at::Tensor;

static_assert(!kCompiledAsCuda);

Tensor fill_cuda(const Tensor& x);
Tensor fill_cpu(const Tensor& x) {
  return at::full_like(x, -1);
}

Tensor by_branch(const Tensor& x) {
  return x.is_cpu() ? fill_cpu(x) : fill_cuda(x);
}

Tensor by_switch(const Tensor& x) {
  switch (x.device().type()) {
    case at::kCPU:
      return fill_cpu(x);
    case c10::DeviceType::CUDA:
      return fill_cuda(x);
    default:
      return {};
  }
}

Tensor checked(const Tensor& x) {
  CHECK_CUDA(x);
  TORCH_CHECK(x.is_cuda() && x.type().is_cuda() && !x.is_cpu());
  TORCH_CHECK(x.device().type() == at::kCUDA && x.device().type() != at::kCPU);
  TORCH_CHECK(x.get_device() == 0 && x.device().index() == 0);
  at::checkAllSameGPU("checked", {{x, "x", 1}, {x, "x", 2}});
  x.cpu().zero_();
  return fill_cuda(x.to(at::Device("cuda")).cuda());
}

Tensor mixed(const Tensor& x) {
  TORCH_CHECK(x.dim() == 1 && x.device().is_cpu(), "x belongs on the CPU");
  return x;
}

TORCH_LIBRARY(extension, m) {
  m.def("cpu_first(Tensor x) -> Tensor");
  m.def("cuda_first(Tensor x) -> Tensor");
  m.def("by_argument(Tensor x) -> Tensor");
  m.def("stable(Tensor x) -> Tensor");
  m.def("cpu_only(Tensor x) -> Tensor");
  m.def("by_branch", by_branch);
  m.def("by_switch", by_switch);
  m.def("checked", checked);
  m.def("mixed", mixed);
  m.impl("by_argument", c10::DispatchKey::CUDA, fill_cuda);
  m.impl("by_argument", torch::dispatch(at::kCPU, fill_cpu));
}

TORCH_LIBRARY_IMPL(extension, CUDA, m) {
  m.impl("cuda_first", fill_cuda);
}

TORCH_LIBRARY_IMPL(extension, CPU, m) {
  for (auto name : {"cpu_first", "cuda_first", "stable", "cpu_only"}) m.impl(name, fill_cpu);
}

TORCH_LIBRARY_IMPL(extension, CUDA, m) {
  m.impl("cpu_first", fill_cuda);
}
