#include "session.h"

#include <dlfcn.h>

namespace ladder::trace {
namespace {

bool covers(const View& view, Span bytes) {
  if (view.elements.empty()) return true;
  for (size_t i = bytes.start / view.itemsize; i * view.itemsize < bytes.end(); ++i) {
    if (i >= view.elements.size() || !view.elements[i]) return false;
  }
  return true;
}

std::string access_json(Access access) {
  Json json;
  return json.raw("site", access.site).raw("op", int(access.op)).raw("thread", access.thread).str();
}

std::string buffer_json(const Buffer& buffer) {
  Json json;
  json.raw("id", buffer.id).raw("bytes", buffer.bytes).raw("shared", buffer.shared);
  if (buffer.views.empty()) return json.text("name", buffer.variable).raw("itemsize", 0).str();
  return json.text("name", buffer.views[0].name).raw("itemsize", buffer.views[0].itemsize).str();
}

std::string touch_json(const Touch& touch) {
  Json json;
  json.raw("site", touch.site).raw("write", touch.write).raw("outside_view", touch.outside_view);
  json.raw("size", touch.size).raw("lowest", touch.lowest).raw("highest", touch.highest);
  json.raw("temporary", touch.buffer->freed);
  if (touch.view < 0) return json.raw("argument", "null").str();
  return json.text("argument", touch.buffer->views[touch.view].name).str();
}

std::string site_json(const Site& site) {
  Dl_info library{};
  dladdr((void*)site.pc, &library);
  // One byte back is inside the call; the return address may belong to the next line.
  return Json()
      .raw("caller", site.caller)
      .text("library", library.dli_fname ? library.dli_fname : "")
      .raw("offset", site.pc - 1 - uintptr_t(library.dli_fbase))
      .str();
}

}  // namespace

bool Session::admit(Access access, Span span, size_t alignment, const Buffer& buffer) {
  const char* fault = buffer.freed                   ? "use-after-free"
                      : !buffer.holds(span)          ? "out-of-bounds"
                      : span.start & (alignment - 1) ? "misaligned"
                                                     : nullptr;
  if (fault) {
    report({fault, access, span, &buffer});
    return false;
  }
  if (buffer.variable.empty()) touch(access, {span.start - buffer.start, span.bytes}, buffer);
  return true;
}

void Session::touch(Access access, Span bytes, const Buffer& buffer) {
  auto found = std::ranges::find_if(buffer.views, [&](const View& v) { return covers(v, bytes); });
  const bool named = !buffer.views.empty(), outside = named && found == buffer.views.end();
  const int view = !named ? -1 : outside ? 0 : found - buffer.views.begin();
  Touch*& touch = sites.all[access.site].touch;
  if (!touch || touch->buffer != &buffer || touch->view != view || touch->outside_view != outside) {
    Touch*& known = touch_index_[{uint32_t(access.site), &buffer, view, outside}];
    if (!known) {
      known = &touches_.emplace_back(Touch{access.site, &buffer, view, access.op != Op::load,
                                           outside, bytes.bytes, bytes.start, bytes.start});
    }
    touch = known;
  }
  touch->lowest = std::min(touch->lowest, bytes.start);
  touch->highest = std::max(touch->highest, bytes.start);
}

void Session::report(const Finding& finding) {
  const auto& [kind, access, span, buffer, rival] = finding;
  if (!reported_.emplace(kind, uint32_t(access.site), uint32_t(rival.site)).second) return;
  Json json;
  json.text("kind", kind).raw("launch", launch).raw("access", access_json(access));
  json.raw("bytes", span.bytes).raw("null", span.start < 4096);
  if (rival.site) json.raw("rival", access_json(rival));
  if (buffer) {
    json.raw("buffer", buffer_json(*buffer)).raw("offset", int64_t(span.start - buffer->start));
  }
  findings.push_back(json.str());
}

std::string Session::json() {
  std::vector<std::string> touches, all_regions;
  for (const Touch& touch : touches_) touches.push_back(touch_json(touch));
  for (const auto& [key, length] : regions) {
    all_regions.push_back(
        Json().raw("site", key.first).raw("parallel", key.second).raw("length", length).str());
  }
  std::vector<std::string> all_sites;
  for (const Site& site : sites.all) all_sites.push_back(site_json(site));
  return Json()
      .list("sites", all_sites)
      .list("findings", findings)
      .list("touches", touches)
      .list("launches", launches)
      .list("regions", all_regions)
      .str();
}

EXPORT void ladder_trace_start(bool keep_samples, bool watch_threads) {
  session = new Session;
  session->keep_samples = keep_samples;
  session->watch_threads = watch_threads;
  take_over_allocation();
  watch_host(true);
  watch_launches(true);
  watch_operators(true);
}

// The report, and the samples that it points to, last until ladder_trace_finish.
EXPORT const char* ladder_trace_stop() {
  watch_operators(false);
  watch_launches(false);
  watch_host(false);
  return session->samples.emplace_back(session->json()).c_str();
}

EXPORT void ladder_trace_finish() {
  hand_back_allocation();
  delete std::exchange(session, nullptr);
}

}  // namespace ladder::trace
