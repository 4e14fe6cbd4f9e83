// The vocabulary of the runtime: accesses, the sites that make them, and who is listening.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))
#define CALLER uintptr_t(__builtin_return_address(0))

namespace ladder::trace {

// A compare-and-swap loop starts from a plain read, harmlessly, so it has a kind of its own.
// Atomic loads share it.
enum class Op : uint8_t { load, store, atomic, compare_swap };

struct Access {
  uint32_t site : 30 = 0;  // 0: no access
  Op op : 2 = Op::load;
  uint32_t thread = 0;
  uint32_t time = 0;  // advances at each synchronisation, not at each access
};

struct Span {
  uintptr_t start = 0;
  size_t bytes = 0;

  bool holds(uintptr_t address) const { return address - start < bytes; }
  bool holds(Span inner) const { return holds(inner.start) && inner.end() <= end(); }
  uintptr_t end() const { return start + bytes; }
};

// The elements of a named tensor: one flag for each of its storage's, or none if it has them all.
struct View {
  std::string name;
  size_t itemsize;
  std::vector<uint8_t> elements;
};

// A tensor's storage, a cudaMalloc, or a __shared__, __constant__ or __device__ variable.
struct Buffer : Span {
  uint32_t id = 0;
  size_t gap = 0;  // unused bytes on each side, where an overrun lands
  bool shared = false, constant = false, freed = false;
  std::string variable;
  std::vector<View> views;
};

// What one site did to one view, or to the rest of that view's storage.
struct Touch {
  uint32_t site;
  const Buffer* buffer;
  int view;  // -1: the buffer has no names
  bool write, outside_view;
  size_t size, lowest, highest;  // the first access's bytes; the offsets of the extreme ones
};

// An instruction, reached through a chain of calls. The chain matters because the instruction may
// be in a library header, where no line is the learner's.
struct Site {
  uint32_t caller = 0;
  uintptr_t pc = 0;
  Buffer* buffer = nullptr;  // where it went last time, which is nearly always where it goes next
  Touch* touch = nullptr;    // likewise
};

class Sites {
 public:
  uint32_t intern(uint32_t caller, uintptr_t pc) {
    Recent& recent = recent_[(pc + caller * 97) % recent_.size()];
    if (recent.pc != pc || recent.caller != caller) {
      auto [entry, added] = ids_.try_emplace({caller, pc}, all.size());
      if (added) all.push_back({caller, pc});
      recent = {pc, caller, entry->second};
    }
    return recent.id;
  }

  std::vector<Site> all{1};

 private:
  struct Recent {
    uintptr_t pc;
    uint32_t caller, id;
  };
  std::array<Recent, 4096> recent_{};
  std::map<std::pair<uint32_t, uintptr_t>, uint32_t> ids_;
};

// Hears what one thread's instrumented code does.
struct Watcher {
  // `aligned`: the type accessed promises an address that is a multiple of its size.
  virtual void access(Span, Op, uint32_t site, bool aligned) = 0;
  virtual void basic_block(uintptr_t pc) = 0;

  uint32_t frame = 0;  // the site of the call that is running

 protected:
  ~Watcher() = default;
};

// Null outside a recording, and on threads that the runtime did not start.
inline thread_local __attribute__((tls_model("initial-exec"))) Watcher* watcher = nullptr;

}  // namespace ladder::trace
