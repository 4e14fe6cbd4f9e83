// Watches one call of a kernel: poisons the tensor memory that it should not touch, and counts the
// aten operators that it calls. probe.py is the other half.

#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>
#include <unordered_map>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr size_t kMargin = 4096;
constexpr size_t kQuarantineBytes = 64 << 20;
enum Damage { kOutside = 1, kAfterFree = 2 };

struct Block {
  size_t size;
  bool freed;
};

std::mutex mutex;
std::unordered_map<char*, Block> blocks;
size_t quarantined;
char fresh_byte, freed_byte, margin_byte;
int damage;
c10::Allocator* usual_allocator;

bool holds(const char* start, size_t size, char byte) {
  return *start == byte && std::memcmp(start, start + 1, size - 1) == 0;
}

void inspect(char* data, Block block) {
  if (!holds(data - kMargin, kMargin, margin_byte) ||
      !holds(data + block.size, kMargin, margin_byte)) {
    damage |= kOutside;
  }
  if (block.freed && !holds(data, block.size, freed_byte)) damage |= kAfterFree;
}

// A freed block is not reused until the call ends, so a dangling pointer always meets poison.
void release(void* pointer) {
  if (!pointer) return;
  char* data = static_cast<char*>(pointer);
  std::lock_guard lock(mutex);
  if (auto found = blocks.find(data); found != blocks.end()) {
    Block& block = found->second;
    if (quarantined < kQuarantineBytes) {
      quarantined += block.size + 2 * kMargin;
      block.freed = true;
      std::memset(data, freed_byte, block.size);
      return;
    }
    inspect(data, block);
    blocks.erase(found);
  }
  c10::free_cpu(data - kMargin);
}

struct PoisoningAllocator : c10::Allocator {
  c10::DataPtr allocate(size_t size) override {
    char* data = nullptr;
    if (size > 0) {
      data = static_cast<char*>(c10::alloc_cpu(size + 2 * kMargin)) + kMargin;
      std::memset(data - kMargin, margin_byte, kMargin);
      std::memset(data, fresh_byte, size);
      std::memset(data + size, margin_byte, kMargin);
      std::lock_guard lock(mutex);
      blocks[data] = {size, false};
    }
    return {data, data, release, c10::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }
} poisoning_allocator;

struct Calls {
  int64_t count = 0;
  std::string stack;
};

constexpr int kCallInALoop = 8;  // an operator called this often has its caller noted
std::map<std::string, Calls, std::less<>> calls;
thread_local int depth;  // what one aten operator calls is not the kernel's doing
at::CallbackHandle counter;

// In the format of the sanitizers' stacks, so that one function reads both.
std::string stack() {
  void* frames[32];
  std::ostringstream text;
  for (int i = 0, count = backtrace(frames, 32); i < count; ++i) {
    if (Dl_info info; dladdr(frames[i], &info)) {
      auto offset = static_cast<char*>(frames[i]) - static_cast<char*>(info.dli_fbase) - 1;
      text << '(' << info.dli_fname << "+0x" << std::hex << offset << ')';
    }
  }
  return text.str();
}

bool is_aten(const at::RecordFunction& call) {
  return std::strncmp(call.name(), "aten::", 6) == 0;
}

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  if (is_aten(call) && depth++ == 0) {
    std::lock_guard lock(mutex);
    Calls& seen = calls[call.name()];
    if (++seen.count == kCallInALoop) seen.stack = stack();
  }
  return nullptr;
}

void leave(const at::RecordFunction& call, at::ObserverContext*) {
  depth -= is_aten(call);
}

}  // namespace

EXPORT void start_poisoning(int fresh, int freed, int margin) {
  fresh_byte = fresh, freed_byte = freed, margin_byte = margin;
  damage = quarantined = 0;
  usual_allocator = c10::GetCPUAllocator();
  c10::SetCPUAllocator(&poisoning_allocator);
}

EXPORT int stop_poisoning() {
  c10::SetCPUAllocator(usual_allocator);
  std::lock_guard lock(mutex);
  for (auto [data, block] : blocks) {
    inspect(data, block);
    if (block.freed) c10::free_cpu(data - kMargin);
  }
  blocks.clear();
  return damage;
}

EXPORT void start_counting() {
  calls.clear();
  counter = at::addGlobalCallback(at::RecordFunctionCallback(enter, leave));
}

// A line for each operator: its name, count and stack, with tabs between them.
EXPORT const char* stop_counting() {
  at::removeCallback(counter);
  static std::string table;
  table.clear();
  for (auto& [name, seen] : calls) {
    table += name + '\t' + std::to_string(seen.count) + '\t' + seen.stack + '\n';
  }
  return table.c_str();
}
