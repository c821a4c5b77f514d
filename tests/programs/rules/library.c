// A library whose stacks only its written rules can explain: no reading of `hidden_height` shows
// how far it moves the stack pointer, and its frame is full of stale return addresses.
#include <stdint.h>
#include <time.h>

#ifndef HEIGHT
#define HEIGHT 200
#endif
#define TEXT(number) #number
#define SPELL(number) TEXT(number)

#ifdef WITH_EXPRESSION  // DW_CFA_def_cfa_expression: rsp + 8, plus the word at rsp
#define FRAME_RULE ".cfi_escape 0x0f, 6, 0x77, 8, 0x77, 0, 0x06, 0x22\n"
#else
#define FRAME_RULE ".cfi_def_cfa_offset 8 + " SPELL(HEIGHT) "\n"
#endif

void hidden_height(void (*work)(long), long amount, long height);
__asm__(
    ".text\n.type hidden_height, @function\nhidden_height:\n.cfi_startproc\n"
    "mov (%rsp), %rcx\n mov %rsp, %rax\n sub %rdx, %rax\n"
    "mov %rax, %rsp\n.cfi_def_cfa_offset 8 + " SPELL(HEIGHT) "\n"
    "mov %rdx, (%rsp)\n" FRAME_RULE
    "mov %rcx, 8(%rsp)\n mov %rcx, 16(%rsp)\n mov %rcx, 24(%rsp)\n"
    "mov %rdi, %rax\n mov %rsi, %rdi\n call *%rax\n"
    "add (%rsp), %rsp\n.cfi_def_cfa %rsp, 8\n"
    "ret\n.cfi_endproc\n.size hidden_height, . - hidden_height\n");

static void spin(long rounds) {
  for (volatile long round = 0; round < rounds;) round = round + 1;
}

// Without the C library, which one build lacks.
static void doze(long nanoseconds) {
  const struct timespec time = {0, nanoseconds};
  long call = 35;  // nanosleep
  __asm__ volatile("syscall" : "+a"(call) : "D"(&time), "S"(0L) : "rcx", "r11", "memory");
}

void entry(long rounds, long nanoseconds) {
  hidden_height(spin, rounds, HEIGHT);
  if (nanoseconds != 0) hidden_height(doze, nanoseconds, HEIGHT);
}
