// Goes into the background in the way that argv[1] names, and there works once a line has come
// from the FIFO argv[2]. "titles" stays, and has children that rename themselves.
// "heir" renames itself, and then forks.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

KEPT_APART void serve(void) { burn(0.2); }
KEPT_APART void write_logs(void) { burn(0.1); }
KEPT_APART void clean_up(void) { burn(0.1); }

static int serve_when_told(const char* fifo) {
  for (int standard = 0; standard < 3; ++standard) dup2(open("/dev/null", O_RDWR), standard);
  char word;
  // It stays open, so that whoever writes can tell when we have gone.
  if (read(open(fifo, O_RDONLY), &word, 1) != 1) return 1;
  serve();
  return 0;
}

// As servers do, over their own arguments.
static void set_title(char** argv, const char* title) {
  memset(argv[0], 0, (size_t)(strchr(argv[1], '\0') - argv[0]));
  memcpy(argv[0], title, strlen(title) + 1);
}

static int have_titled_children(char** argv) {
  if (fork() == 0) {
    set_title(argv, "pool: server idle ");
    serve();
    _exit(0);
  }
  if (fork() == 0) {
    set_title(argv, "pool: logger");
    write_logs();
    sleep(2);
    raise(SIGKILL);
  }
  if (fork() == 0) {
    prctl(PR_SET_NAME, "janitor");
    clean_up();
    exit(0);
  }
  *strrchr(argv[0], '/') = '\0';  // as `dirname` does, which makes no title
  while (wait(NULL) > 0) continue;
  return 0;
}

static int fork_under_a_title(char** argv) {
  set_title(argv, "pool: master");
  if (fork() == 0) {
    clean_up();
    exit(0);
  }
  return wait(NULL) < 0;
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "heir") == 0) return fork_under_a_title(argv);
  if (argc == 2) return have_titled_children(argv);
  if (strcmp(argv[1], "libc") == 0 && daemon(0, 1) != 0) return 1;
  if (strcmp(argv[1], "twice") == 0) {
    if (fork() != 0) return 0;
    setsid();
    if (fork() != 0) _exit(0);
  }
  if (strcmp(argv[1], "spawn") == 0) {
    pid_t child;
    argv[1] = "stay";
    return posix_spawn(&child, argv[0], NULL, NULL, argv, environ);
  }
  return serve_when_told(argv[2]);
}
