// Known calls on known files, pipes and peers, in the working folder.
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/programs/work.h"

static char block[4096];

static void must(int holds) {
  if (!holds) abort();
}

KEPT_APART void commit(void) {
  for (int round = 0; round < 20; ++round) {
    const int file = open("journal", O_WRONLY | O_CREAT | O_APPEND, 0600);
    must(write(file, block, sizeof block) == sizeof block && fsync(file) == 0);
    close(file);
  }
}

KEPT_APART void nibble(void) {
  const int file = open("journal", O_RDONLY);
  while (read(file, block, 1) == 1) continue;
  close(file);
}

// These two get the number that "journal" had, and no wrapper sees stdio's own system calls.
KEPT_APART void log_lines(const char* name, int lines) {
  FILE* stream = fopen(name, "w");
  for (int line = 0; line < lines; ++line)
    must(fputs("0123456789\n", stream) >= 0 && !fflush(stream));
  fclose(stream);
}

static void* reply_late(void* listener) {
  const int client = accept(*(int*)listener, NULL, NULL);
  usleep(200000);
  must(send(client, block, 100, 0) == 100);
  return NULL;
}

KEPT_APART void ask(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  must(bind(listener, (struct sockaddr*)&address, size) == 0 && listen(listener, 1) == 0);
  getsockname(listener, (struct sockaddr*)&address, &size);
  pthread_t server;
  pthread_create(&server, NULL, reply_late, &listener);
  const int peer = socket(AF_INET, SOCK_STREAM, 0);
  must(connect(peer, (struct sockaddr*)&address, size) == 0);
  poll(&(struct pollfd){peer, POLLIN}, 1, -1);
  must(recv(peer, block, sizeof block, 0) == 100);
  pthread_join(server, NULL);
  printf("%d\n", ntohs(address.sin_port));
}

int main(void) {
  commit();
  nibble();
  log_lines("first.log", 30);
  log_lines("second.log", 50);
  ask();
  for (int index = 0; index < 2; ++index) {
    must(freopen(index == 0 ? "before.log" : "after.log", "w", stderr) != NULL);
    for (int line = 0; line < 10; ++line) must(write(fileno(stderr), "", 1) == 1);
  }
  return 0;
}
