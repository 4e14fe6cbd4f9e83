// One recording: what it has seen so far, and its report for Python.
#pragma once

#include <iomanip>
#include <set>
#include <sstream>

#include "memory.h"
#include "shadow.h"

namespace ladder::trace {

// Builds one JSON object. Values that are already JSON go through `raw`.
class Json {
 public:
  Json& raw(const char* key, const auto& value) {
    text_ << (text_.tellp() ? ",\"" : "\"") << key << "\":" << std::boolalpha << value;
    return *this;
  }
  Json& text(const char* key, const std::string& value) { return raw(key, std::quoted(value)); }
  Json& list(const char* key, const auto& values) {
    raw(key, '[');
    const char* comma = "";
    for (const auto& value : values) text_ << std::exchange(comma, ",") << value;
    text_ << ']';
    return *this;
  }
  std::string str() const { return '{' + text_.str() + '}'; }

 private:
  std::ostringstream text_;
};

struct Finding {
  const char* kind;
  Access access;
  Span span;
  const Buffer* buffer;  // null for memory that is no buffer's
  Access rival = {};
};

struct Session {
  // The buffer at or near this access; null if there is none.
  Buffer* buffer_for(Span span, uint32_t site) {
    Buffer*& last = sites.all[site].buffer;
    if (last && last->holds(span)) return last;
    Buffer* found = buffer_near(span.start);
    if (found) last = found;
    return found;
  }

  // Whether this access to a buffer is sound. If so it is logged, and if not, reported.
  bool admit(Access access, Span span, size_t alignment, const Buffer& buffer);
  // Keeps the first finding of each kind for each pair of sites.
  void report(const Finding& finding);
  std::string json();

  bool keep_samples = false, watch_threads = true;
  Sites sites;
  Shadow shadow;
  uint32_t time = 1;
  int launch = -1;                                       // the index of the launch that is running
  std::map<std::pair<uint32_t, bool>, int64_t> regions;  // (site, parallel) to its longest range
  std::vector<std::string> findings, launches;           // JSON objects
  std::deque<std::string> samples;                       // bytes that `launches` point into

 private:
  void touch(Access access, Span span, const Buffer& buffer);

  std::deque<Touch> touches_;  // in the order first seen
  std::map<std::tuple<uint32_t, const Buffer*, int, bool>, Touch*> touch_index_;
  std::set<std::tuple<std::string_view, uint32_t, uint32_t>> reported_;
};

inline Session* session = nullptr;

// Each starts or stops watching. The host is the calling thread, with the teams that it starts.
void watch_host(bool on);
void watch_launches(bool on);
void watch_operators(bool on);

}  // namespace ladder::trace
