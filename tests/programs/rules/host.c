// host ROUNDS NANOSECONDS DEPTH LIBRARY...: opens each library in turn, and calls its `entry` from
// under DEPTH frames and a megabyte of numbers.
#include <dlfcn.h>
#include <stdlib.h>

static long rounds, nanoseconds;

__attribute__((noinline)) static void descend(void (*entry)(long, long), long depth) {
  if (depth > 0) {
    descend(entry, depth - 1);
  } else {
    entry(rounds, nanoseconds);
  }
}

__attribute__((noinline)) static void with_numbers(void (*entry)(long, long), long depth) {
  volatile double numbers[1 << 17];
  for (int index = 0; index < 1 << 17; ++index) numbers[index] = index + 0.5;
  descend(entry, depth);
  (void)numbers[0];
}

int main(int count, char** words) {
  rounds = atol(words[1]);
  nanoseconds = atol(words[2]);
  const long depth = atol(words[3]);
  for (int index = 4; index < count; ++index) {
    void* library = dlopen(words[index], RTLD_NOW);
    if (library == NULL) return 1;
    void (*entry)(long, long) = (void (*)(long, long))dlsym(library, "entry");
    (depth > 0 ? with_numbers : descend)(entry, depth);
    dlclose(library);
  }
  return 0;
}
