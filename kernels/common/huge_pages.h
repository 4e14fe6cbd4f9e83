// Fresh memory costs a page fault for every 4 KiB first written; huge pages, one for every 2 MiB.
#pragma once

#include <ATen/ATen.h>
#include <sys/mman.h>

#include <cstdint>

// Call this on a new tensor, before anything writes to it. It is only a request: where the
// system has no huge pages, or hands them out anyway, nothing changes.
inline at::Tensor on_huge_pages(at::Tensor fresh) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto start = reinterpret_cast<uintptr_t>(fresh.mutable_data_ptr());
  const uintptr_t first = (start + kHugePage - 1) / kHugePage * kHugePage;
  const uintptr_t last = (start + fresh.nbytes()) / kHugePage * kHugePage;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
  return fresh;
}
