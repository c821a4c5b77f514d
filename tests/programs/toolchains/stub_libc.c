// Makes a few system calls through three stubs, as glibc does from 2.41 on, for machines that have
// an older one. Nothing here can be cancelled.
#include <sys/single_threaded.h>
#include <sys/syscall.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are glibc's
#define STUB __attribute__((visibility("hidden"), noipa))

STUB long __syscall_cancel_arch(void* state, long number, long a, long b, long c, long d);
__asm__(
    ".pushsection .text\n"
    ".type __syscall_cancel_arch, @function\n"
    "__syscall_cancel_arch: .cfi_startproc\n"
    "mov %rsi, %rax; mov %rdx, %rdi; mov %rcx, %rsi; mov %r8, %rdx; mov %r9, %r10\n"
    "syscall; ret\n"
    ".cfi_endproc; .size __syscall_cancel_arch, . - __syscall_cancel_arch\n"
    ".popsection");

STUB long __internal_syscall_cancel(long a, long b, long c, long d, long number) {
  if (!__libc_single_threaded) return __syscall_cancel_arch(0, number, a, b, c, d);
  register long fourth __asm__("r10") = d;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(fourth)
                   : "rcx", "r11", "memory");
  return number;
}

STUB long __syscall_cancel(long a, long b, long c, long d, long number) {
  const long result = __internal_syscall_cancel(a, b, c, d, number);
  return result < 0 ? -1 : result;
}
// NOLINTEND(bugprone-reserved-identifier)

long read(int file, void* to, long size) {
  return __syscall_cancel(file, (long)to, size, 0, SYS_read);
}

long pwrite(int file, const void* from, long size, long offset) {
  return __syscall_cancel(file, (long)from, size, offset, SYS_pwrite64);
}

int accept(int server, void* address, void* size) {
  return (int)__syscall_cancel(server, (long)address, (long)size, 0, SYS_accept);
}
