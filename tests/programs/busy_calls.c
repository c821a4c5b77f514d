// Among quick writes, makes one that takes long but never blocks, and then sleeps:
//   busy_calls BYTES SLEEP_US
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/work.h"

static int file;
static char* bytes;

KEPT_APART void copies(long size) {
  if (pwrite(file, bytes, size, 0) != size) abort();
}

KEPT_APART void sleeps(long microseconds) {
  if (usleep(microseconds) != 0) abort();
}

int main(int count, char** words) {
  if (count != 3) return 2;
  const long size = atol(words[1]);
  file = memfd_create("busy", 0);
  bytes = calloc(size, 1);
  for (const double end = wall_seconds() + 1.5; wall_seconds() < end;) {
    for (int call = 0; call < 100; ++call) {
      if (pwrite(file, bytes, 40, 0) != 40) abort();
    }
    copies(size);
    sleeps(atol(words[2]));
  }
}
