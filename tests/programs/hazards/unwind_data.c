// Runs code whose unwind data is wrong, missing or unusual.
#include <link.h>
#include <sys/mman.h>

#include "tests/programs/hazards/cases.h"

// Each calls its argument, under the rules that are given.
#define CALLER(name, begin, rules, end)                                                 \
  void name(void (*)(void));                                                            \
  __asm__(".text\n.type " #name ", @function\n" #name ":\n" begin "\npush %rbx\n" rules \
          "\ncall *%rdi\npop %rbx\nret\n" end "\n.size " #name ", . - " #name)
#define MISDESCRIBED(name, rules) CALLER(name, ".cfi_startproc", rules, ".cfi_endproc")

MISDESCRIBED(points_at_nothing, "mov $16, %ebx\n.cfi_def_cfa %rbx, 8");
MISDESCRIBED(points_far_up, ".cfi_def_cfa_offset 0x7ffffff0");
MISDESCRIBED(stands_still, ".cfi_def_cfa_offset 0");
MISDESCRIBED(loops_for_ever, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");  // DW_OP_skip to itself
MISDESCRIBED(divides_by_zero, ".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b");
MISDESCRIBED(takes_from_nothing, ".cfi_escape 0x0f, 1, 0x06");  // DW_OP_deref, with no operand
CALLER(undescribed, "", "", "");

// Its frame is as high as its second argument says, and full of stale return addresses.
void unreadable(void (*)(void), long);
__asm__(
    ".text\n.type unreadable, @function\nunreadable:\n"
    "mov (%rsp), %rax\n sub %rsi, %rsp\n mov %rsi, (%rsp)\n mov %rax, 8(%rsp)\n"
    "call *%rdi\n add (%rsp), %rsp\n ret\n.size unreadable, . - unreadable");

static void a_sixth(void) { work(1.0 / 6); }
static void all(void) { work(1); }

CASE(wrong_rules) {
  points_at_nothing(a_sixth);
  points_far_up(a_sixth);
  stands_still(a_sixth);
  loops_for_ever(a_sixth);
  divides_by_zero(a_sixth);
  takes_from_nothing(a_sixth);
}

CASE(no_rules) { undescribed(all); }
CASE(no_rules_to_be_found) { unreadable(all, 24); }

CASE(made_at_run_time) {
  // push %rbp; mov $1, %ebp; call *%rdi; pop %rbp; ret
  const unsigned char code[] = {0x55, 0xbd, 1, 0, 0, 0, 0xff, 0xd7, 0x5d, 0xc3};
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  memcpy(page, code, sizeof code);
  NEEDS(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
  ((void (*)(void (*)(void)))page)(all);
}

// Little but a prologue, a call through the PLT and an epilogue.
KEPT_APART static int brief(const char* text) {
  __asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15");
  return (int)strlen(text);
}

CASE(prologues_and_stubs) {
  KEEP_DOING(for (int round = 0; round < 20000; ++round) CHECK(brief("") == 0));
}

CASE(in_the_vdso) { KEEP_DOING(for (int round = 0; round < 2000; ++round) wall_seconds()); }

static int hide_rules(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size, (void)unused;
  if (strstr(module->dlpi_name, "/libc.so") == NULL) return 0;
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const Elf64_Phdr* index_of_rules = &module->dlpi_phdr[index];
    if (index_of_rules->p_type != PT_GNU_EH_FRAME) continue;
    const uintptr_t first = (module->dlpi_addr + index_of_rules->p_vaddr + 4095) & -4096;
    return mprotect((void*)first, index_of_rules->p_memsz & -4096, PROT_NONE) == 0;
  }
  return 0;
}

// Each half is sampled at addresses of libc that were not met before.
CASE(hides_rules_of_libc) {
  char text[64];
  const double start = cpu_seconds();
  while (cpu_seconds() < start + WORK_SECONDS / 2) {
    for (int number = 0; number < 20000; ++number) snprintf(text, sizeof text, "%d", number);
  }
  NEEDS(dl_iterate_phdr(hide_rules, NULL));
  while (cpu_seconds() < start + WORK_SECONDS) {
    for (int round = 0; round < 20000; ++round) CHECK(strtod("1.2345e-67", NULL) > 0);
  }
}

KEPT_APART static void middle(void) { work(1); }

// For builds that keep their rules in unusual places.
CASE(plain) { middle(); }
