// With -DSIZE, a library that needs so many bytes of static TLS. Without, a program that opens the
// libraries that it is given, each in a child, and prints how many of them fit.
#ifdef SIZE
__thread char block[SIZE] __attribute__((tls_model("initial-exec"), aligned(1)));
char* own_block(void) { return block; }
#else
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char** words) {
  int fitting = 0;
  for (int index = 1, status = 0; index < count; ++index) {
    if (fork() == 0) _exit(dlopen(words[index], RTLD_NOW) == NULL);
    fitting += wait(&status) > 0 && status == 0;
  }
  printf("%d\n", fitting);
}
#endif
