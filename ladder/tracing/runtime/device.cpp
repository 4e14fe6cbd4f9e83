// Watches simulated CUDA threads: what they may touch, and whether they race.
#include <ladder/observer.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <optional>

#include "ordering.h"

namespace ladder::trace {
namespace {

Span span_of(sim::Range range) {
  return {uintptr_t(range.start), range.bytes};
}
std::array<unsigned, 3> list_of(sim::Index index) {
  return {index.x, index.y, index.z};
}

uint32_t number_of(sim::Index index, sim::Index extent) {
  return (index.z * extent.y + index.y) * extent.x + index.x;
}

std::string source_json(sim::Site site) {
  return Json().text("file", site.file ? site.file : "").raw("line", site.line).str();
}

// Constants and static variables, the simulator's own among them.
std::vector<Span> loaded_segments() {
  std::vector<Span> segments;
  auto collect = [](dl_phdr_info* library, size_t, void* found) {
    for (const auto* h = library->dlpi_phdr; h < library->dlpi_phdr + library->dlpi_phnum; ++h) {
      if (h->p_type != PT_LOAD) continue;
      static_cast<std::vector<Span>*>(found)->push_back(
          {library->dlpi_addr + h->p_vaddr, h->p_memsz});
    }
    return 0;
  };
  dl_iterate_phdr(collect, &segments);
  return segments;
}

bool is_mapped(uintptr_t address) {
  return msync((void*)(address & -uintptr_t(getpagesize())), 1, MS_ASYNC) == 0;
}

// The width of the instructions that would move a struct, or the bytes of a memcpy.
size_t instruction_width(Span span) {
  const size_t width = span.bytes > 16 && span.bytes % 16 == 0 ? 16 : 4;
  return size_t(1) << std::countr_zero(span.start | span.bytes | width);
}

class Device final : public sim::Observer, public Watcher {
  void launch_begin(const sim::LaunchInfo& info) override {
    launch_ = info;
    block_size_ = info.block.x * info.block.y * info.block.z;
    session->launch = session->launches.size();
    segments_ = loaded_segments();
    host_ = watcher;
    order_.begin_launch(block_size_);
  }

  void launch_end() override {
    leave_thread();
    Json json;
    json.text("kernel", launch_.kernel).list("grid", list_of(launch_.grid));
    warp_.finish_launch(json.list("block", list_of(launch_.block)));
    session->launches.push_back(json.str());
    session->launch = -1;
  }

  void block_begin(sim::Index block) override {
    leave_thread();
    warp_.flush();
    first_thread_ = number_of(block, launch_.grid) * block_size_;
    order_.begin_block(first_thread_);
    frames_.assign(block_size_, 0);
    frame = thread_ = 0;
  }

  void thread_switch(unsigned thread, sim::Range stack) override {
    settle_stores();
    frames_[thread_] = frame;
    frame = frames_[thread_ = thread];
    stack_ = span_of(stack);
    watcher = this;
    const uint32_t first_lane = first_thread_ + thread / kWarpSize * kWarpSize;
    if (first_lane != warp_.first_thread) warp_.flush();
    warp_.first_thread = first_lane;
  }

  void barrier() override {
    warp_.flush();
    order_.barrier();
  }

  void warp_sync(unsigned warp, uint32_t lanes, bool orders_memory) override {
    order_.warp_sync(warp, lanes, orders_memory);
  }

  void fence() override { order_.fence(); }

  void declare(sim::Space space, const char* name, sim::Range range) override {
    const bool shared = space == sim::Space::shared;
    Buffer& buffer = borrow(span_of(range), shared ? sim::kSharedGap : 0);
    buffer.bytes = range.bytes;  // dynamic shared memory changes size between launches
    buffer.variable = name;
    buffer.shared = shared;
    buffer.constant = space == sim::Space::constant;
  }

  void atomic(sim::Range range, bool compare_and_swap, const void* caller) override {
    const uint32_t site = session->sites.intern(frame, uintptr_t(caller));
    access(span_of(range), compare_and_swap ? Op::compare_swap : Op::atomic, site, true);
  }

  void fault(const sim::Fault& fault) override {
    Json json;
    json.text("kind", fault.kind).text("message", fault.message).raw("launch", session->launch);
    if (fault.in_thread) json.raw("thread", first_thread_ + number_of(fault.thread, launch_.block));
    json.raw("source", source_json(fault.site)).raw("other", source_json(fault.other));
    session->findings.push_back(json.str());
  }

  void basic_block(uintptr_t pc) override {
    warp_.add(thread_ % kWarpSize, {nullptr, 0, session->sites.intern(frame, pc)});
  }

  void access(Span span, Op op, uint32_t site, bool aligned) override {
    if (stack_.holds(span.start) || span_of(launch_.arguments).holds(span.start)) return;
    if (op != Op::load) settle_stores();
    const Access now{site, op, first_thread_ + thread_, session->time};
    const Buffer* buffer = session->buffer_for(span, site);
    if (!buffer) return outside_buffers(now, span);
    if (!session->admit(now, span, aligned ? span.bytes : 1, *buffer)) stop();
    if (buffer->constant) return;
    if (op == Op::atomic || op == Op::compare_swap) order_.atomic();
    check_history(now, span, *buffer);
    const size_t width = aligned ? span.bytes : instruction_width(span);
    for (uintptr_t at = span.start; at < span.end(); at += width) {
      warp_.add(thread_ % kWarpSize, {buffer, at, site, uint8_t(width), op});
    }
  }

  void check_history(Access now, Span span, const Buffer& buffer) {
    // Each block has its own shared memory, although here they all use the same addresses.
    const uint32_t created = buffer.shared ? order_.block_began : 0;
    const auto [rival, last_write] = session->shadow.visit(span, now, [&](Access earlier) {
      return earlier.time < created || order_.precedes(earlier, now.thread);
    });
    if (now.op != Op::store && last_write < created) {
      session->report({"uninitialised-read", now, span, &buffer});
    }
    if (!rival.site) return;
    const Finding race{"data-race", now, span, &buffer, rival};
    if (now.op != Op::store || rival.op != Op::store) return session->report(race);
    stores_ = race;
    overwritten_.assign((const char*)span.start, span.bytes);
  }

  // Many threads setting one flag is common and harmless. A hook runs before its store, so whether
  // two stores agreed is only known afterwards.
  void settle_stores() {
    if (!stores_) return;
    if (!std::memcmp((void*)stores_->span.start, overwritten_.data(), overwritten_.size())) {
      stores_->kind = "same-value-writes";
    }
    session->report(*std::exchange(stores_, std::nullopt));
  }

  void outside_buffers(Access now, Span span) {
    const Buffer* before = session->sites.all[now.site].buffer;
    auto segment = std::ranges::find_if(segments_, [&](Span s) { return s.holds(span); });
    if (segment != segments_.end() && (!before || before->variable.empty()) &&
        !is_argument(span.start)) {
      return std::iter_swap(segment, segments_.begin());  // it will be wanted again
    }
    // An instruction that was in a buffer before has jumped over the gap.
    const bool wild = before || !is_mapped(span.start);
    session->report({wild ? "out-of-bounds" : "host-pointer", now, span, before});
    stop();
  }

  bool is_argument(uintptr_t pointer) const {
    return memmem(launch_.arguments.start, launch_.arguments.bytes, &pointer, sizeof pointer);
  }

  [[noreturn]] static void stop() {
    ladder_abort_launch("an illegal memory access was encountered");
  }

  void leave_thread() {
    settle_stores();
    watcher = host_;
  }

  sim::LaunchInfo launch_{};
  uint32_t block_size_ = 0, first_thread_ = 0, thread_ = 0;
  Span stack_;
  std::vector<Span> segments_;
  std::vector<uint32_t> frames_;  // of the block's suspended threads
  Watcher* host_ = nullptr;
  Ordering order_;
  Warp warp_;
  std::optional<Finding> stores_;  // two that race, unless they wrote the same value
  std::string overwritten_;
};

std::optional<Device> device;

}  // namespace

void watch_launches(bool on) {
  ladder_observe(on ? &device.emplace() : nullptr);
  if (!on) device.reset();
}

}  // namespace ladder::trace
