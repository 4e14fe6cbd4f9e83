#include "memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/StorageImpl.h>
#include <sys/mman.h>

#include <cstring>
#include <mutex>

#include "team.h"

namespace ladder::trace {
namespace {

constexpr size_t kGap = 16 << 20;    // address space only: an untouched page costs nothing
constexpr size_t kQuarantine = 512;  // freed tensors whose addresses are not reused yet

// An argument's storage, moved into a mapping with gaps.
struct Move {
  c10::intrusive_ptr<c10::StorageImpl> storage;
  Buffer* buffer;
  c10::DataPtr original;
  c10::Allocator* allocator;
};

// Never destroyed, because tensors may be freed after static destructors have run.
struct Memory final : c10::Allocator {
  std::mutex mutex;  // torch allocates from its own threads too
  std::deque<Buffer> buffers;
  std::map<uintptr_t, Buffer*> by_start;
  std::deque<Buffer*> quarantine;
  std::vector<Buffer*> borrowed;
  std::vector<Move> moves;
  c10::Allocator* usual = nullptr;

  Buffer& add(Span span, size_t gap) {
    Buffer& buffer = buffers.emplace_back(Buffer{span, uint32_t(buffers.size()), gap});
    return *(by_start[span.start] = &buffer);
  }

  void remove(Buffer& buffer) {
    by_start.erase(buffer.start);
    buffer.bytes = buffer.gap = 0;
  }

  // `skew` keeps an argument as misaligned as it came.
  Buffer& map(size_t bytes, size_t skew) {
    void* mapping = mmap(nullptr, bytes + 2 * kGap + skew, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TORCH_CHECK(mapping != MAP_FAILED, "not enough memory to trace a tensor of ", bytes, " bytes");
    madvise(mapping, bytes + 2 * kGap + skew, MADV_NOHUGEPAGE);
    const Span span{uintptr_t(mapping) + kGap + skew, bytes};
    if (self && self->team) session->shadow.forget(span);  // another thread may have had it
    std::lock_guard lock(mutex);
    return add(span, kGap);
  }

  static void release(void* data);

  static c10::DataPtr owning(uintptr_t start) {
    return {(void*)start, (void*)start, release, c10::Device(c10::kCPU)};
  }

  c10::DataPtr allocate(size_t bytes) override { return owning(bytes ? map(bytes, 0).start : 0); }
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
}& memory = *new Memory;

void Memory::release(void* data) {
  if (!data) return;
  std::lock_guard lock(memory.mutex);
  Buffer* freed = memory.by_start.at(uintptr_t(data));
  freed->freed = true;
  const size_t skew = freed->start % 64;
  madvise((char*)data - skew, freed->bytes + skew, MADV_DONTNEED);
  memory.quarantine.push_back(freed);
  if (memory.quarantine.size() > kQuarantine) {
    Buffer& oldest = *memory.quarantine.front();
    memory.quarantine.pop_front();
    const uintptr_t mapping = oldest.start / 64 * 64 - kGap;
    munmap((void*)mapping, oldest.end() + kGap - mapping);
    memory.remove(oldest);
  }
}

}  // namespace

Buffer* buffer_near(uintptr_t address) {
  std::lock_guard lock(memory.mutex);
  auto above = memory.by_start.upper_bound(address);
  if (above != memory.by_start.begin()) {
    Buffer* below = std::prev(above)->second;
    if (address < below->end() + below->gap) return below;
  }
  if (above == memory.by_start.end()) return nullptr;
  return above->first - address <= above->second->gap ? above->second : nullptr;
}

Buffer& borrow(Span span, size_t gap) {
  std::lock_guard lock(memory.mutex);
  if (auto known = memory.by_start.find(span.start); known != memory.by_start.end()) {
    return *known->second;
  }
  return *memory.borrowed.emplace_back(&memory.add(span, gap));
}

void take_over_allocation() {
  memory.usual = c10::GetCPUAllocator();
  c10::SetCPUAllocator(&memory);
}

void hand_back_allocation() {
  c10::SetCPUAllocator(memory.usual);
  for (Move& move : memory.moves) {
    move.buffer->views.clear();
    move.storage->set_allocator(move.allocator);
    if (uintptr_t(move.storage->data()) != move.buffer->start) continue;  // it was resized
    // An unchanged argument may be in read-only memory.
    if (std::memcmp(move.original.get(), move.storage->data(), move.buffer->bytes)) {
      std::memcpy(move.original.get(), move.storage->data(), move.buffer->bytes);
    }
    move.storage->set_data_ptr(std::move(move.original));
  }
  memory.moves.clear();
  std::lock_guard lock(memory.mutex);
  for (Buffer* buffer : memory.borrowed) memory.remove(*buffer);
  memory.borrowed.clear();
}

// Names a view of this storage, which lives between gaps until the recording ends.
EXPORT void ladder_trace_name(c10::StorageImpl* storage, const char* name, size_t itemsize,
                              const uint8_t* elements, size_t count) {
  auto move = std::ranges::find(memory.moves, storage, [](Move& m) { return m.storage.get(); });
  if (move == memory.moves.end()) {
    Buffer& buffer = memory.map(storage->nbytes(), uintptr_t(storage->data()) % 64);
    std::copy_n((const char*)storage->data(), buffer.bytes, (char*)buffer.start);
    move = memory.moves.insert(
        move, {c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(storage), &buffer,
               storage->set_data_ptr(Memory::owning(buffer.start)), storage->allocator()});
    storage->set_allocator(&memory);
  }
  move->buffer->views.push_back({name, itemsize, {elements, elements + count}});
}

// Any other tensor is device memory too, where it lies. Returns its buffer's id.
EXPORT uint32_t ladder_trace_storage(uintptr_t start, size_t bytes) {
  return borrow({start, bytes}, 0).id;
}

}  // namespace ladder::trace
