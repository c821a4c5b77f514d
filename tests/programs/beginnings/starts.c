// Beginnings and endings that take CPU time. Each case prints the seconds that it knows them to
// take.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

double first_constructor_began, spent_in_constructors;

KEPT_APART void solve(void) { burn(0.3); }

KEPT_APART void have_children(int count) {
  for (int child = 0; child < count; ++child) {
    if (fork() == 0) _exit(0);
    wait(NULL);
  }
}

KEPT_APART void leave_much_behind(void) {
  const size_t size = (size_t)400 << 20;
  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t offset = 0; offset < size; offset += 4096) memory[offset] = 1;
  printf("%f\n", cpu_seconds());
  exit(0);
}

int main(int argc, char** argv) {
  if (argc == 1) {
    solve();
    printf("%f %f\n", first_constructor_began, spent_in_constructors);
  } else if (strcmp(argv[1], "fork") == 0) {
    have_children(atoi(argv[2]));
  } else if (strcmp(argv[1], "exec") == 0) {
    solve();
    execv(argv[2], argv + 2);
  } else {
    leave_much_behind();
  }
  return 0;
}
