// A library to preload, whose wrappers crash if they are called before its constructor has run.
#include <dlfcn.h>

typedef long Function(long, long, long, long, long, long);

#define FOR_EACH(make)                                                                        \
  make(access) make(bind) make(close) make(connect) make(fcntl) make(ftruncate) make(geteuid) \
      make(getrlimit) make(listen) make(madvise) make(mmap) make(mprotect) make(mremap)       \
          make(munmap) make(open) make(openat) make(read) make(realpath) make(sigaction)      \
              make(socket) make(syscall) make(write)

#define WRAP(name)                                                                 \
  static Function* next_##name;                                                    \
  long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
  long wrap_##name(long a, long b, long c, long d, long e, long f) {               \
    return next_##name(a, b, c, d, e, f);                                          \
  }
FOR_EACH(WRAP)

#define FIND(name) next_##name = (Function*)dlsym(RTLD_NEXT, #name);
__attribute__((constructor)) static void find_functions(void) { FOR_EACH(FIND) }
