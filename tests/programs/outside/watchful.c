// Prints "ready", then a line for each sign of a visitor: a signal, a call that was interrupted, or
// a change in its mappings, descriptors, threads, timers or tracer. It ends with its input.
// To show that it would notice, the letters m, d and t there add a mapping, descriptor or thread.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/programs/work.h"

enum { kTextSize = 1 << 16, kHourMs = 3600 * 1000 };

static int semaphores;
static pthread_barrier_t all_started;

static void say(const char* line) {
  if (write(STDOUT_FILENO, line, strlen(line)) < 0) _exit(1);
}

static void on_signal(int number) {
  (void)number;
  say("signal\n");
}

struct Wait {
  enum { kEpoll, kSleep, kSemaphore, kSocket, kSignal, kKinds } kind;
  int milliseconds;
};

// The kernel restarts none of these after a handler, and only the sleep after a stop.
KEPT_APART void* keep_waiting(void* argument) {
  static const char* const complaints[] = {"epoll_wait\n", "nanosleep\n", "semtimedop\n", "read\n",
                                           "sigtimedwait\n"};
  const struct Wait* wait = argument;
  const struct timespec time = {wait->milliseconds / 1000, wait->milliseconds % 1000 * 1000000L};
  const struct timeval limit = {time.tv_sec, time.tv_nsec / 1000};
  const int poller = epoll_create1(0);
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0) _exit(1);
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  sigset_t none;
  sigemptyset(&none);
  pthread_barrier_wait(&all_started);
  for (struct epoll_event event;;) {
    long result = 0;
    if (wait->kind == kEpoll) result = epoll_wait(poller, &event, 1, wait->milliseconds);
    if (wait->kind == kSleep) result = nanosleep(&time, NULL);
    if (wait->kind == kSemaphore)
      result = semtimedop(semaphores, &(struct sembuf){.sem_op = -1}, 1, &time);
    if (wait->kind == kSocket) result = read(pair[0], &event, 1);
    if (wait->kind == kSignal) result = sigtimedwait(&none, NULL, &time);
    if (result >= 0 || errno == EAGAIN) continue;
    if (errno == EIDRM || errno == EINVAL) return NULL;  // the semaphores go as the program ends
    say(complaints[wait->kind]);
  }
}

// Deeper than any copy of the stack, so that a profiler has to read our memory.
KEPT_APART void work_deep_down(int depth) {
  volatile char room[256];
  room[0] = 1;
  if (depth > 0) work_deep_down(depth - 1);
  while (room[0]) compute(100000);
}

static void* work(void* unused) {
  work_deep_down(500);
  return unused;
}

static void read_file(const char* path, char* text) {
  const int file = open(path, O_RDONLY);
  size_t size = 0;
  for (ssize_t got = 0; (got = read(file, text + size, kTextSize - 1 - size)) > 0;) size += got;
  text[size] = 0;
  close(file);
}

static void read_folder(const char* path, char* text) {
  DIR* folder = opendir(path);
  if (folder == NULL) _exit(1);
  for (const struct dirent* entry = NULL; (entry = readdir(folder)) != NULL;)
    text = stpcpy(stpcpy(text, entry->d_name), " ");
  closedir(folder);
}

static void read_status(const char* path, char* text) {
  static const char* const fields[] = {
      "TracerPid:", "SigBlk:", "SigIgn:", "SigCgt:", "VmLck:", "VmPin:", "Cpus_allowed:"};
  static char all[kTextSize];
  read_file(path, all);
  for (size_t index = 0; index < sizeof fields / sizeof *fields; ++index) {
    const char* line = strstr(all, fields[index]);
    if (line != NULL) text = mempcpy(text, line, strcspn(line, "\n"));
  }
  *text = 0;
}

static void look_around(int is_first) {
  static const struct {
    const char *path, *complaint;
    void (*read)(const char*, char*);
  } views[] = {{"/proc/self/maps", "mappings\n", read_file},
               {"/proc/self/timers", "timers\n", read_file},
               {"/proc/self/limits", "limits\n", read_file},
               {"/proc/self/fd", "descriptors\n", read_folder},
               {"/proc/self/task", "threads\n", read_folder},
               {"/proc/self/status", "status\n", read_status}};
  enum { kViews = sizeof views / sizeof *views };
  static char before[kViews][kTextSize], now[kTextSize];
  for (int index = 0; index < kViews; ++index) {
    views[index].read(views[index].path, now);
    if (!is_first && strcmp(now, before[index]) != 0) say(views[index].complaint);
    memcpy(before[index], now, strlen(now) + 1);
  }
}

int main(void) {
  static struct Wait waits[2 * kKinds];
  for (int number = 1; number < NSIG; ++number)
    sigaction(number, &(struct sigaction){.sa_handler = on_signal}, NULL);
  semaphores = semget(IPC_PRIVATE, 1, 0600);
  if (semaphores < 0) return 1;
  pthread_t thread;
  pthread_barrier_init(&all_started, NULL, 2 * kKinds + 1);
  for (int index = 0; index < 2 * kKinds; ++index) {
    waits[index] = (struct Wait){index / 2, index % 2 ? kHourMs : 3};
    pthread_create(&thread, NULL, keep_waiting, &waits[index]);
  }
  pthread_create(&thread, NULL, work, NULL);
  pthread_barrier_wait(&all_started);
  look_around(1);
  look_around(1);  // the first look made the heap grow
  say("ready\n");

  for (char order = 0;; order = 0) {
    const int has_input = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1);
    if (has_input < 0) say("poll\n");
    if (has_input > 0 && read(STDIN_FILENO, &order, 1) != 1) break;
    if (order == 'm' && mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
      break;
    if (order == 'd' && epoll_create1(0) < 0) break;
    if (order == 't') pthread_create(&thread, NULL, work, NULL);
    look_around(0);
  }
  return semctl(semaphores, 0, IPC_RMID);
}
