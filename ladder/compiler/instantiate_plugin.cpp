// A g++ plugin that does what clang's -fpch-instantiate-templates does.
//
// g++ saves a precompiled header before instantiating the templates that the header itself uses,
// so every build would instantiate them again: nearly half of a small kernel's compile time.
// `#pragma ladder instantiate`, as the header's last line, gets that work done and saved once.

// Declared here because few machines have g++'s plugin headers. A g++ that lacks one of these
// refuses to load the plugin, and the header is then made without it.
struct cpp_reader;
void instantiate_pending_templates(int retries);
void c_register_pragma(const char* space, const char* name, void (*handler)(cpp_reader*));
extern "C" int get_named_event_id(const char* name, int insert);
extern "C" void register_callback(const char* plugin, int event, void (*)(void*, void*), void*);

static void add_pragma(void*, void*) {
  c_register_pragma("ladder", "instantiate", [](cpp_reader*) { instantiate_pending_templates(0); });
}

int plugin_is_GPL_compatible;

extern "C" int plugin_init(void*, void*) {
  register_callback("ladder", get_named_event_id("PLUGIN_PRAGMAS", 0), add_pragma, nullptr);
  return 0;
}
