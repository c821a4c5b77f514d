// A forked child gives up the file system, /proc included, before it works.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

KEPT_APART void serve(void) { burn(0.2); }

int main(int count, char** words) {
  int status = 0;
  if (count < 2) return 2;
  if (fork() != 0) return wait(&status) < 0 || status != 0;
  if (chroot(words[1]) != 0 || chdir("/") != 0) _exit(1);
  serve();
  _exit(0);
}
