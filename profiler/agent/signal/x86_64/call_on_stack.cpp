// Calls a function on another stack, in a way that can be unwound.
asm(R"(
  .pushsection .text
  .globl callsift_call_on_stack
  .hidden callsift_call_on_stack
  .type callsift_call_on_stack, @function
callsift_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size callsift_call_on_stack, . - callsift_call_on_stack
  .popsection
)");
