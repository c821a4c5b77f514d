// C++ functions for which GCC records no mangled name. INLINING is always_inline or noinline.
#ifndef INLINING
#define INLINING noinline
#endif

volatile unsigned long sink;

namespace {
struct Grid {
  __attribute__((INLINING)) void fill(const char* text, unsigned long n) const { sink = +text[n]; }
};
}  // namespace

template <typename Call>
__attribute__((INLINING)) static inline void twice(const Call& call, int (*next)(int)) {
  call(next(1));
  sink = 2;
}

int step(int n) { return n + static_cast<int>(sink); }

int main(int argc, char** argv) {
  Grid().fill(argv[0], argc);
  twice(
      [](int n) __attribute__((INLINING)) { sink = n; }, step);
  twice(
      [](int n) __attribute__((INLINING)) { sink = sink * n; }, step);
}
