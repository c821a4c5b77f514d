// Makes code at run time, at known addresses, and calls through it as the arguments say:
//   generated KIND... [then KIND...]
// The Nth kind is placed at kBase + N * kSpacing and calls the next; the last does the work. After
// `then`, other code takes the same places. At its end it appends its standard input to its perf
// map, and prints its process ID.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/work.h"

// Each is given the list of the functions that are still to be called.
__asm__(
    ".pushsection .rodata\n"
    ".macro next; mov (%rdi), %rax; add $8, %rdi; call *%rax; .endm\n"
    ".macro spin; mov $40, %ecx; 1: imul %rax, %rax; dec %ecx; jnz 1b; .endm\n"
    ".macro piece name; .balign 128, 0xcc; \\name:; .endm\n"
    "piece framed; push %rbp; mov %rsp, %rbp; sub $32, %rsp; next; add $32, %rsp; pop %rbp; ret\n"
    // Its frame holds what looks like a return address, as room that was never written may.
    "piece littered; push %rbp; mov %rsp, %rbp; sub $32, %rsp; mov 8(%rbp), %rax\n"
    "  mov %rax, 8(%rsp); next; add $32, %rsp; pop %rbp; ret\n"
    "piece frameless; sub $24, %rsp; next; add $24, %rsp; ret\n"
    "piece clobbering; push %rbp; sub $16, %rsp; lea 4(%rdi), %rbp; next; add $16, %rsp\n"
    "  pop %rbp; ret\n"
    "piece framed_leaf; push %rbp; mov %rsp, %rbp; spin; pop %rbp; ret\n"
    "piece frameless_leaf; push %rbx; spin; pop %rbx; ret\n"
    "piece popping_leaf; pop %rdx; spin; push %rdx; ret\n"
    "piece other_leaf; mov $99, %edx; 1: .rept 9; add %rdx, %rsi; .endr; dec %edx; jnz 1b; ret\n"
    ".balign 128, 0xcc\n"
    ".popsection\n");
extern const char framed[], littered[], frameless[], clobbering[], framed_leaf[], frameless_leaf[],
    popping_leaf[], other_leaf[];

enum { kSpacing = 0x100, kPieceSize = 128, kMostKinds = 16 };
static char* const kBase = (char*)0x10000000000;

typedef void (*Step)(void* rest);

KEPT_APART static void native(void* rest) { (*(Step*)rest)((Step*)rest + 1); }
KEPT_APART static void native_leaf(void* rest) { compute(rest != NULL ? 100 : 0); }

static Step place(const char* kind, long number) {
  if (strcmp(kind, "native") == 0) return native;
  if (strcmp(kind, "native_leaf") == 0) return native_leaf;
  const struct {
    const char *kind, *code;
  } pieces[] = {{"framed", framed},
                {"littered", littered},
                {"frameless", frameless},
                {"clobbering", clobbering},
                {"framed_leaf", framed_leaf},
                {"frameless_leaf", frameless_leaf},
                {"popping_leaf", popping_leaf},
                {"other_leaf", other_leaf}};
  char* room = kBase + number * kSpacing;
  for (size_t piece = 0; piece < sizeof pieces / sizeof *pieces; ++piece) {
    if (strcmp(kind, pieces[piece].kind) != 0) continue;
    for (int byte = 0; byte < kPieceSize; ++byte) room[byte] = pieces[piece].code[byte];
    return (Step)room;
  }
  abort();
}

KEPT_APART static void drive(Step* steps, double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (int round = 0; round < 10000; ++round) steps[0](steps + 1);
  }
}

int main(int count, char** words) {
  if (mmap(kBase, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != kBase) {
    return 1;
  }
  const char* seconds = getenv("SECONDS_EACH");
  for (int word = 1; word < count; ++word) {
    Step steps[kMostKinds] = {NULL};
    for (long number = 0; word < count && strcmp(words[word], "then") != 0; ++number, ++word) {
      steps[number] = place(words[word], number);
    }
    if (steps[0] != NULL) drive(steps, seconds != NULL ? atof(seconds) : 0.1);
  }
  char* path = NULL;
  if (asprintf(&path, "/tmp/perf-%d.map", getpid()) < 0) return 1;
  FILE* map = NULL;
  for (int byte = getchar(); byte != EOF; byte = getchar()) {
    if (map == NULL) map = fopen(path, "a");
    if (map != NULL) fputc(byte, map);
  }
  free(path);
  if (map != NULL) fclose(map);
  printf("%d\n", getpid());
  return 0;
}
