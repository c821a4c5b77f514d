// Spends its CPU time in `read` and `pwrite`, then waits in `accept`. With an argument, it first
// starts a thread, after which glibc makes these calls in another way.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static char buffer[1 << 20];

static void* do_nothing(void* argument) { return argument; }

static void wait_for_a_client(void) {
  const struct sockaddr any_name = {.sa_family = AF_UNIX};
  const struct timeval patience = {.tv_usec = 300000};
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(server, &any_name, sizeof any_name.sa_family) != 0 || listen(server, 1) != 0) _exit(1);
  setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  accept(server, NULL, NULL);
}

int main(int argc, char** argv) {
  pthread_t thread;
  if (argc > 1) pthread_create(&thread, NULL, do_nothing, argv);
  const int zeros = open("/dev/zero", O_RDONLY);
  const int file = memfd_create("copy", 0);
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (int i = 0; i < 100; ++i) {
      if (read(zeros, buffer, sizeof buffer) < 0) return 1;
    }
  }
  while (clock() < CLOCKS_PER_SEC / 2) {
    for (int i = 0; i < 100; ++i) {
      if (pwrite(file, buffer, sizeof buffer, 0) < 0) return 1;
    }
  }
  wait_for_a_client();
  return 0;
}
