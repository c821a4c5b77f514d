// Asks what its C library has, as code that is built for many versions of glibc does. It names
// nothing of libpthread's but weakly, so before glibc 2.34 it starts without that.
#include <dlfcn.h>

#include "tests/programs/hazards/cases.h"

#pragma weak pthread_create
#pragma weak pthread_once

static void do_all(void) { work(1); }

CASE(asks_for_threads) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  void* volatile create = (void*)pthread_create;
  printf("threads: %d\n", create != NULL);
  create != NULL ? (void)pthread_once(&once, do_all) : do_all();
}

CASE(asks_for_newer_functions) {
  const char* names[] = {"execveat",      "pkey_mprotect",          "thrd_create",
                         "sem_clockwait", "pthread_cond_clockwait", "pthread_mutex_clocklock"};
  for (size_t index = 0; index < sizeof names / sizeof *names; ++index) {
    printf("%s: %d\n", names[index], dlsym(RTLD_DEFAULT, names[index]) != NULL);
  }
  work(1);
}

CASE(opens_a_library) {
  CHECK(dlopen(operands[0], RTLD_NOW) != NULL);
  work(1);
}

// The library starts a thread as it is loaded.
CASE(opens_libpthread_late) {
  void* library = dlopen(operands[0], RTLD_NOW);
  CHECK(library != NULL);
  __typeof__(&pthread_join) join = dlsym(library, "pthread_join");
  CHECK(join(*(pthread_t*)dlsym(library, "early_thread"), NULL) == 0);
}
