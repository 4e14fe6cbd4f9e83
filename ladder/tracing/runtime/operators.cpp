// PyTorch's own operators are not instrumented, but two things that they do to memory matter.
#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <execinfo.h>

#include "team.h"

namespace ladder::trace {
namespace {

// These write every element of their first argument: `out[j] += x[i]` on tensors is one.
const std::set<std::string_view> kWriters = {
    "aten::add_",  "aten::sub_",  "aten::mul_",   "aten::div_",   "aten::copy_",
    "aten::fill_", "aten::zero_", "aten::addmm_", "aten::addmv_", "aten::addcmul_"};

uint32_t site_from_stack() {
  std::array<void*, 64> callers;
  uint32_t site = 0;
  for (int i = backtrace(callers.data(), callers.size()); i-- > 0;) {
    site = session->sites.intern(site, uintptr_t(callers[i]));
  }
  return site;
}

void store_each(const at::Tensor& tensor, int64_t dim, uintptr_t address, uint32_t site) {
  if (dim == tensor.dim())
    return self->access({address, tensor.itemsize()}, Op::store, site, false);
  for (int64_t i = 0; i < tensor.size(dim); ++i) {
    store_each(tensor, dim + 1, address + i * tensor.stride(dim) * tensor.itemsize(), site);
  }
}

std::unique_ptr<at::ObserverContext> before_operator(const at::RecordFunction& call) {
  if (!self || call.inputs().empty() || !call.inputs()[0].isTensor()) return nullptr;
  const at::Tensor& tensor = call.inputs()[0].toTensor();
  if (!tensor.defined() || !tensor.is_cpu() || !tensor.has_storage()) return nullptr;
  if (self->team && kWriters.contains(call.name())) {
    store_each(tensor, 0, uintptr_t(tensor.const_data_ptr()), site_from_stack());
  } else if (call.name() == std::string_view("aten::to") && tensor.numel()) {
    // On a GPU, from_blob(...).to(device) would copy; on the simulator it stays where it is.
    const Span storage{uintptr_t(tensor.storage().data()), tensor.storage().nbytes()};
    if (Buffer* known = buffer_near(storage.start); known && known->gap) return nullptr;
    Buffer& buffer = borrow(storage, 0);
    buffer.bytes = std::max(buffer.bytes, storage.bytes);  // the heap may have reused the address
  }
  return nullptr;
}

}  // namespace

void watch_operators(bool on) {
  static at::CallbackHandle handle;
  if (!on) return at::removeCallback(handle);
  handle = at::addGlobalCallback(at::RecordFunctionCallback(before_operator).needsInputs(true));
}

}  // namespace ladder::trace
