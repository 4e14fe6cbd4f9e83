#include "warp.h"

#include <span>

namespace ladder::trace {
namespace {

constexpr size_t kSector = 32, kBanks = 32, kBankBytes = 4;
// Accesses kept for pictures: from one instruction, and (past a request of each) from all.
constexpr size_t kSampleEach = 1 << 16, kSampleAll = 1 << 21;

struct Sample {
  uint64_t offset;
  uint32_t buffer, size, thread, request, cost, unused = 0;
};

// The different values of address / unit, in order. Leaves them at the front of `addresses`.
std::span<uintptr_t> distinct(std::span<uintptr_t> addresses, size_t unit) {
  for (uintptr_t& address : addresses) address >>= std::countr_zero(unit);
  if (!std::ranges::is_sorted(addresses)) std::ranges::sort(addresses);
  return addresses.first(std::ranges::unique(addresses).begin() - addresses.begin());
}

// Lanes that want the same word share it; each further word in one bank costs a pass. Wide accesses
// are aligned, so two of them share all their banks or none: `width` bytes act as one wide bank.
uint32_t extra_passes(std::span<uintptr_t> addresses, size_t width) {
  std::array<uint32_t, kBanks> words{};
  for (uintptr_t word : distinct(addresses, width)) ++words[word % (kBanks * kBankBytes / width)];
  return std::ranges::max(words) - 1;
}

// Finds loops from the order of a lane's steps alone, however the compiler laid the code out:
// coming back to a step on the path so far ends an iteration of the loop that starts there.
class Loops {
 public:
  void restart() { path_.clear(); }

  void visit(uint32_t site) {
    if (!on_path(site)) {
      nodes_[site].depth = path_.size();
      nodes_[site].trips = 0;
      return path_.push_back(site);
    }
    ++nodes_[site].trips;
    for (; path_.back() != site; path_.pop_back()) {
      uint32_t& head = nodes_[path_.back()].head;
      if (!on_path(head) || nodes_[head].depth < nodes_[site].depth) head = site;
    }
  }

  // A hash of this step and the iteration of each loop around it.
  uint64_t iteration(uint32_t site) const {
    uint64_t hash = site;
    for (size_t depth = SIZE_MAX; on_path(site) && nodes_[site].depth < depth;) {
      hash = (hash * 0x9E3779B97F4A7C15 + nodes_[site].trips) * 0xD6E8FEB86659FD93;
      depth = nodes_[site].depth;
      site = nodes_[site].head;
    }
    return hash;
  }

 private:
  struct Node {
    uint32_t head = 0;  // of the innermost loop seen around it
    uint32_t depth = 0, trips = 0;
  };

  bool on_path(uint32_t site) const {
    return nodes_[site].depth < path_.size() && path_[nodes_[site].depth] == site;
  }

  std::vector<Node> nodes_{session->sites.all.size()};
  std::vector<uint32_t> path_;
};

}  // namespace

bool Warp::in_lockstep() const {
  return std::ranges::all_of(lanes_, [&](const auto& lane) {
    return lane.empty() || std::ranges::equal(lane, lanes_[0], {}, &Step::site, &Step::site);
  });
}

void Warp::flush() {
  if (!std::exchange(steps_, 0)) return;
  if (in_lockstep()) {
    for (size_t i = 0; i < lanes_[0].size(); ++i) {
      if (!lanes_[0][i].buffer) continue;
      std::array<Member, kWarpSize> members;
      size_t size = 0;
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        if (!lanes_[lane].empty()) members[size++] = {0, lane, &lanes_[lane][i]};
      }
      count(members.data(), size);
    }
  } else {
    match_iterations();
  }
  for (auto& lane : lanes_) lane.clear();
}

// Lanes that took different paths make a request together when they are at the same instruction,
// in the same iteration of every loop around it. The first pass only learns where the loops are.
void Warp::match_iterations() {
  Loops loops;
  std::vector<Member> members;
  for (bool learning : {true, false}) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      loops.restart();
      for (const Step& step : lanes_[lane]) {
        loops.visit(step.site);
        if (!learning && step.buffer) members.push_back({loops.iteration(step.site), lane, &step});
      }
    }
  }
  std::ranges::stable_sort(members, {}, &Member::request);
  for (size_t first = 0, last = 1; first < members.size(); first = last++) {
    while (last < members.size() && members[last].request == members[first].request &&
           members[last].lane > members[last - 1].lane) {
      ++last;
    }
    count(&members[first], last - first);
  }
}

void Warp::count(const Member* members, size_t size) {
  const Step& first = *members[0].step;
  const bool shared = first.buffer->shared;
  const size_t width = std::max<size_t>(first.bytes, kBankBytes);
  // Shared memory serves 128 bytes a pass: 8-byte accesses go by half warps, 16-byte by quarters.
  const uint32_t lanes_per_pass = kBanks * kBankBytes / width;
  Tally& tally = tallies_.try_emplace({first.site, shared}, first.op).first->second;
  std::array<uintptr_t, kWarpSize> addresses;
  for (size_t i = 0; i < size; ++i) addresses[i] = members[i].step->address;

  uint32_t cost = 0;
  if (shared) {
    for (size_t begin = 0, end = 1; begin < size; begin = end++) {
      const uint32_t pass = members[begin].lane / lanes_per_pass;
      while (end < size && members[end].lane / lanes_per_pass == pass) ++end;
      cost += extra_passes({&addresses[begin], end - begin}, width);
    }
    tally.bank_conflicts += cost;
  } else {
    const std::span<uintptr_t> elements = distinct({addresses.data(), size}, first.bytes);
    tally.fewest_sectors += (elements.size() * first.bytes + kSector - 1) / kSector;
    tally.sectors += cost = distinct(elements, kSector / first.bytes).size();
  }

  const bool room = sampled_ < kSampleAll && tally.sample.size() < kSampleEach * sizeof(Sample);
  if (session->keep_samples && (room || !tally.requests)) {
    sampled_ += size;
    for (const auto& [_, lane, step] : std::span(members, size)) {
      const Sample sample{step->address - step->buffer->start,
                          step->buffer->id,
                          step->bytes,
                          first_thread + lane,
                          uint32_t(tally.requests),
                          cost};
      tally.sample.append((const char*)&sample, sizeof sample);
    }
  }
  ++tally.requests;
}

void Warp::finish_launch(Json& json) {
  flush();
  std::vector<std::string> instructions;
  for (auto& [key, tally] : std::exchange(tallies_, {})) {
    const std::string& sample = session->samples.emplace_back(std::move(tally.sample));
    const std::array counts{tally.requests, tally.sectors, tally.fewest_sectors,
                            tally.bank_conflicts};
    instructions.push_back(Json()
                               .raw("site", key.first)
                               .raw("shared", key.second)
                               .raw("op", int(tally.op))
                               .list("traffic", counts)
                               .list("sample", std::array{size_t(sample.data()), sample.size()})
                               .str());
  }
  json.list("instructions", instructions).raw("overflowed", std::exchange(overflowed_, false));
}

}  // namespace ladder::trace
