// Two processes that do nothing but pass a byte to and fro, 10,000 times.
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  int there[2], back[2];
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  const int serves = fork() != 0;
  char ball = 0;
  for (int stroke = 0; stroke < 10000; ++stroke) {
    if (serves && (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)) return 1;
    if (!serves && (read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)) return 1;
  }
  wait(NULL);
  return 0;
}
