// Runs code without unwind rules under a frame in which another thread has protected a page.
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

enum { kPage = 4096 };

void spin(long steps);
__asm__(".text\n.type spin, @function\nspin: dec %rdi\n jnz spin\n ret\n.size spin, . - spin");

static void* protect(void* page) {
  if (mprotect(page, kPage, PROT_NONE) != 0) perror("mprotect");
  return NULL;
}

int main(void) {
  _Alignas(kPage) char buffer[kPage];
  pthread_t thread;
  pthread_create(&thread, NULL, protect, buffer);
  pthread_join(thread, NULL);
  spin(1500000000);
  return mprotect(buffer, kPage, PROT_READ | PROT_WRITE);
}
