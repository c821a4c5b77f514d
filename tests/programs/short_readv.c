// Preloaded, it shows the recorder's trial what Linux before 5.9 does: a read that a tick ends.
#include <sys/uio.h>

#include "tests/programs/work.h"

ssize_t readv(int file, const struct iovec* parts, int count) {
  (void)file, (void)parts, (void)count;
  burn(0.05);
  return 4096;
}
