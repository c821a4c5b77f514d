// host lazy|now MODE ROUNDS LIBRARY...: has no OpenMP of its own, and opens each library privately,
// as Python does its extensions. It says which of a runtime's symbols it can find.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern void GOMP_parallel(void) __attribute__((weak));
extern void __kmpc_fork_call(void) __attribute__((weak));

static void probe(void) {
  fprintf(stdout, "found %d %d %d %d %d\n", GOMP_parallel != NULL, __kmpc_fork_call != NULL,
          dlsym(RTLD_DEFAULT, "GOMP_parallel") != NULL,
          dlvsym(RTLD_DEFAULT, "GOMP_parallel", "GOMP_4.0") != NULL,
          dlsym(RTLD_DEFAULT, "ompt_start_tool") != NULL);
}

int main(int argc, char** argv) {
  void* libraries[8];
  probe();
  for (int index = 4; index < argc; ++index) {
    libraries[index - 4] = dlopen(argv[index], strcmp(argv[1], "now") == 0 ? RTLD_NOW : RTLD_LAZY);
    if (libraries[index - 4] == NULL) return puts(dlerror());
  }
  for (int index = 4; index < argc; ++index) {
    int (*run)(const char*, long) =
        (int (*)(const char*, long))dlsym(libraries[index - 4], "run_teams");
    run(argv[2], atol(argv[3]));
  }
  probe();
  return 0;
}
