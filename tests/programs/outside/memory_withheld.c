// Preloaded into callsift, denies it what Yama would: other processes' memory and system calls.
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  const char* name = strrchr(path, '/');
  if (strncmp(path, "/proc/", 6) == 0 && (!strcmp(name, "/mem") || !strcmp(name, "/syscall"))) {
    errno = EACCES;
    return -1;
  }
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
