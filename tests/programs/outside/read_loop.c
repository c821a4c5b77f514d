// Prints an empty line, then reads from /dev/zero for ever, so that most of its time is the
// kernel's.
#include <fcntl.h>
#include <unistd.h>

#include "tests/programs/work.h"

KEPT_APART void read_zeros(int file) {
  static char buffer[4096];
  while (read(file, buffer, sizeof buffer) > 0) continue;
}

int main(void) {
  const int file = open("/dev/zero", O_RDONLY);
  if (write(STDOUT_FILENO, "\n", 1) == 1) read_zeros(file);
  return 1;
}
