// An event loop of 200 quick turns and a few slow ones: event_loop poll|select|epoll [hang|chat].
// Prints, as JSON, how many seconds each slow turn took.
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#include "tests/programs/work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int replies[2];

KEPT_APART void rebuild(void) { burn(0.2); }
KEPT_APART void answer(void) { usleep(100000); }

static void* hold(void* unused) {
  pthread_mutex_lock(&lock);
  if (write(replies[1], "", 1) == 1) rebuild();
  pthread_mutex_unlock(&lock);
  return unused;
}

static void* serve(void* unused) {
  answer();
  return write(replies[1], "", 1) == 1 ? unused : NULL;
}

// Its `poll` lies deeper than the loop's, and is no end of a turn.
KEPT_APART void await_reply(void* (*routine)(void*)) {
  volatile char room[256] = {0};
  pthread_t other;
  pthread_create(&other, NULL, routine, NULL);
  pthread_detach(other);
  poll(&(struct pollfd){replies[0], POLLIN}, 1, -1);
  if (read(replies[0], (char*)room, 1) != 1) _exit(3);
}

KEPT_APART void on_compute(void) { burn(0.4); }
KEPT_APART void on_request(void) { await_reply(serve); }
KEPT_APART void on_lookup(void) {
  await_reply(hold);
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
}
KEPT_APART void on_hang(void) {
  alarm(1);
  for (;;) compute(1000);
}

KEPT_APART void on_chat(void) {
  for (int request = 0; request < 40; ++request) poll(NULL, 0, 15);
}

static void timed(const char* name, void (*handler)(void)) {
  const double began = wall_seconds();
  handler();
  printf("\"%s\": %f, ", name, wall_seconds() - began);
}

int main(int argc, char** argv) {
  if (argc < 2 || pipe(replies) != 0) return 2;
  const int events = epoll_create1(0);
  printf("{");
  for (int turn = 0; turn <= 200; ++turn) {
    if (strcmp(argv[1], "poll") == 0) poll(NULL, 0, 1);
    if (strcmp(argv[1], "select") == 0) select(0, NULL, NULL, NULL, &(struct timeval){0, 1000});
    if (strcmp(argv[1], "epoll") == 0) epoll_wait(events, &(struct epoll_event){0}, 1, 1);
    compute(100000);
    if (turn == 50) timed("on_request", on_request);
    if (turn == 100) timed("on_compute", on_compute);
    if (turn == 150)
      timed("on_lookup", argc == 2 ? on_lookup : argv[2][0] == 'h' ? on_hang : on_chat);
  }
  puts("\"turns\": 200}");
  return 0;
}
