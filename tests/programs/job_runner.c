// Runs commands inside another system for a test outside it. Each line of input names a job in a
// folder that both can reach. JOB holds strings that end in zero: a user's number, seconds of
// patience, the number of arguments, those, and then the environment. The command's outputs go to
// JOB.1 and JOB.2, and the answer is a line with its status as `wait` gives it, or "late".
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kUser, kPatience, kArgumentCount, kArguments, kMostWords = 256, kLongestPath = 4096 };

static void need(int holds, const char* what) {
  if (holds) return;
  perror(what);
  _exit(127);
}

static char** words_of(const char* job) {
  static char text[1 << 16];
  static char* words[kMostWords];
  FILE* file = fopen(job, "r");
  need(file != NULL, job);
  const char* end = text + fread(text, 1, sizeof text - 1, file);
  fclose(file);
  int count = 0;
  for (char* word = text; word < end; word += strlen(word) + 1) {
    need(count < kMostWords - 1, job);
    words[count++] = word;
  }
  need(count > kArguments, job);
  words[count] = NULL;
  return words;
}

// Its folder is on the system's own file system: a shared one may not behave as a local one does.
static void become(char** words) {
  const int user = atoi(words[kUser]);
  const int count = atoi(words[kArgumentCount]);
  char* arguments[kMostWords] = {NULL};
  char folder[] = "/tmp/jobXXXXXX";
  memcpy(arguments, words + kArguments, count * sizeof *arguments);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  need(dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0) == 0 && setsid() >= 0, "session");
  need(user == 0 || (setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0), "user");
  need(mkdtemp(folder) != NULL && chdir(folder) == 0, folder);
  environ = words + kArguments + count;
  execvp(words[kArguments], arguments);
  need(0, words[kArguments]);
}

// Returns whether both pipes ended before the alarm.
static int keep_outputs(const char* job, struct pollfd* pipes) {
  int files[2];
  for (int index = 0; index < 2; ++index) {
    char path[kLongestPath + 8];
    snprintf(path, sizeof path, "%s.%d", job, index + 1);
    files[index] = creat(path, 0644);
  }
  int left = 2;
  while (left > 0 && poll(pipes, 2, -1) > 0) {
    for (int index = 0; index < 2; ++index) {
      static char bytes[1 << 16];
      if (pipes[index].revents == 0) continue;
      const ssize_t size = read(pipes[index].fd, bytes, sizeof bytes);
      if (size > 0) {
        need(write(files[index], bytes, size) == size, job);
      } else {
        pipes[index].fd = -1;
        --left;
      }
    }
  }
  close(files[0]);
  close(files[1]);
  return left == 0;
}

static void run(const char* job) {
  char** words = words_of(job);
  int out[2];
  int errors[2];
  need(pipe2(out, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0, "pipe");
  const pid_t child = fork();
  need(child >= 0, "fork");
  if (child == 0) {
    dup2(out[1], 1);
    dup2(errors[1], 2);
    become(words);
  }
  close(out[1]);
  close(errors[1]);
  struct pollfd pipes[] = {{out[0], POLLIN, 0}, {errors[0], POLLIN, 0}};
  int status = 0;
  alarm(atoi(words[kPatience]));
  if (keep_outputs(job, pipes) && waitpid(child, &status, 0) == child) {
    printf("%d\n", status);
  } else {
    kill(-child, SIGKILL);
    puts("late");
  }
  alarm(0);
  close(out[0]);
  close(errors[0]);
}

static void interrupt(int number) { (void)number; }

int main(void) {
  // The first process of a system has to reap its orphans.
  const pid_t worker = fork();
  need(worker >= 0, "fork");
  if (worker != 0) {
    while (wait(NULL) != worker) continue;
    return 0;
  }
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  for (char job[kLongestPath]; fgets(job, sizeof job, stdin) != NULL;) {
    job[strcspn(job, "\n")] = '\0';
    run(job);
  }
  return 0;
}
