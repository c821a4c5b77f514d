// A library whose one exported function has the name that the build gives it.
namespace {
[[gnu::noinline]] int hidden_function(int value) { return value * value; }
}  // namespace

extern "C" [[gnu::visibility("default")]] int FUNCTION(int value);
int FUNCTION(int value) { return hidden_function(value) + 1; }
