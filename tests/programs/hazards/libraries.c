// Loads, unloads, deletes and replaces libraries. Takes the paths of two plugins.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

static void* load(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  CHECK(library != NULL);
  return library;
}

static void* run(void* library, double share) {
  void* function = dlsym(library, "run_plugin");
  ((void (*)(double))function)(share * WORK_SECONDS);
  return function;
}

static void copy_to(int file, const char* path) {
  const int original = open(path, O_RDONLY);
  while (sendfile(file, original, NULL, 1 << 20) > 0) continue;
  close(original);
}

static void install(const char* path) {
  unlink("plugin.so");
  const int file = open("plugin.so", O_WRONLY | O_CREAT, 0755);
  copy_to(file, path);
  close(file);
}

CASE(same_address) {
  void* addresses[8];
  for (int turn = 0; turn < 8; ++turn) {
    void* library = load(operands[turn % 2]);
    addresses[turn] = run(library, 1.0 / 8);
    dlclose(library);
  }
  // Any other mapping that is made between two loads may take the place.
  int reused = 0;
  for (int turn = 1; turn < 8; ++turn) reused += addresses[turn] == addresses[turn - 1];
  CHECK(reused >= 3);
}

// Large, so that freeing it gives the heap's top, and the loader's links there, back to the kernel.
static void* churn(void* path) {
  const double end = cpu_seconds() + WORK_SECONDS / 4;
  while (cpu_seconds() < end) {
    void* volatile ballast = malloc(100 << 10);
    void* library = load(path);
    run(library, 1e-3);
    dlclose(library);
    free(ballast);
  }
  return NULL;
}

CASE(come_and_go_in_threads) {
  pthread_t threads[4];
  mallopt(M_TRIM_THRESHOLD, 0);
  for (int index = 0; index < 4; ++index) threads[index] = start_thread(churn, operands[index % 2]);
  for (int index = 0; index < 4; ++index) pthread_join(threads[index], NULL);
}

CASE(relative_path) {
  install(operands[0]);
  void* library = load("./plugin.so");
  CHECK(chdir("/") == 0);
  run(library, 1);
}

CASE(deleted_at_once) {
  install(operands[0]);
  void* library = load("./plugin.so");
  unlink("plugin.so");
  run(library, 1);
}

CASE(rebuilt_at_once) {
  install(operands[0]);
  void* library = load("./plugin.so");
  install(operands[1]);
  run(library, 1);
}

CASE(from_memory) {
  char path[64];
  const int file = (int)syscall(SYS_memfd_create, "plugin", 0);
  copy_to(file, operands[0]);
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  run(load(path), 1);
}

CASE(deletes_itself) {
  install(program);
  execl("./plugin.so", "doomed", "deleted_while_running", NULL);
}

CASE(deleted_while_running) {
  unlink("plugin.so");
  work(1);
}

CASE(overwritten_while_running) {
  char list[8192];
  const char* preloaded = getenv("LD_PRELOAD");
  install(operands[0]);
  snprintf(list, sizeof list, "%s ./plugin.so", preloaded != NULL ? preloaded : "");
  setenv("LD_PRELOAD", list, 1);
  execl(program, program, "empties_a_library", NULL);
}

// As `cp` does. It never returns into the library, whose frame a walk has yet to meet.
static void empty_and_finish(void) {
  CHECK(truncate("plugin.so", 0) == 0);
  work(0.5);
  _exit(puts("done") < 0);
}

CASE(empties_a_library) {
  run(RTLD_DEFAULT, 0.5);
  ((void (*)(void (*)(void)))dlsym(RTLD_DEFAULT, "call_back"))(empty_and_finish);
}

// Linked far from the rest, it leaves a hole in the program, as the loader of glibc 2.17 has. A
// plugin that is linked for an address there is mapped there.
__attribute__((section(".far"), used)) static char far_data[8] = {1};

CASE(in_a_hole_of_the_program) {
  char* function = run(load(operands[0]), 1);
  NEEDS((char*)main < function && function < far_data);
}

CASE(other_namespace) {
  void* library = dlmopen(LM_ID_NEWLM, operands[0], RTLD_NOW);
  CHECK(library != NULL);
  run(library, 1);
}

// A library that is already loaded would stand in for the program's own of the same name.
CASE(own_copies_of_our_libraries) {
  CHECK(dlerror() == NULL);
  CHECK(dlopen("liblzma.so.5", RTLD_NOW | RTLD_NOLOAD) == NULL);
  CHECK(dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD) == NULL);
  work(1);
}
