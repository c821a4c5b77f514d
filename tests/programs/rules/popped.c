// While `popped` runs, its return address lies just below the stack pointer.
void popped(long rounds);
__asm__(
    ".text\n.type popped, @function\npopped:\n.cfi_startproc\n"
    "add $8, %rsp\n.cfi_def_cfa_offset 0\n"
    "0: sub $1, %rdi\n jg 0b\n"
    "sub $8, %rsp\n.cfi_def_cfa_offset 8\n ret\n.cfi_endproc\n.size popped, . - popped\n");

int main(void) {
  popped(300000000);
  return 0;
}
