#include "profiler/agent/openmp/x86_64/stubs.hpp"

using callsift::agent::HookedCall;
static_assert(offsetof(HookedCall, result) == 48 && offsetof(HookedCall, rbp) == 96);
static_assert(callsift::agent::kStubCount == 1024 && callsift::agent::kStubSize == 16);

// No argument of these functions is a floating-point number. A stub's number travels in r10, which
// no C function expects. r11 is handed on, since mold's PLT has the loader's index there.
asm(R"(
  .pushsection .text
  .macro callsift_stubs name, common
  .balign 16
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
  .set .Lnumber, 0
  .rept 1024
  .byte 0xf3, 0x0f, 0x1e, 0xfa  # endbr64
  mov $.Lnumber, %r10d
  .byte 0xe9
  .long \common - . - 4
  int3
  .set .Lnumber, .Lnumber + 1
  .endr
  .cfi_endproc
  .size \name, . - \name
  .endm

  .macro callsift_save_arguments
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  mov %rax, 48(%rsp)
  .endm

  .macro callsift_load_arguments from, base
  mov \from(\base), %rdi
  mov \from+8(\base), %rsi
  mov \from+16(\base), %rdx
  mov \from+24(\base), %rcx
  mov \from+32(\base), %r8
  mov \from+40(\base), %r9
  mov \from+48(\base), %rax
  .endm

  callsift_stubs callsift_hook_stubs, callsift_hooked_call
  callsift_stubs callsift_body_stubs, callsift_enter_body

  .type callsift_hooked_call, @function
callsift_hooked_call:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  sub $96, %rsp
  callsift_save_arguments
  mov %r10, 56(%rsp)
  mov %r11, 72(%rsp)
  mov %rbx, 88(%rsp)
  mov %rsp, %rdi
  call callsift_before_hooked_call
  mov %rax, %r10
  mov 72(%rsp), %r11
  test %rdx, %rdx
  js 3f
  jz 2f
  test $1, %dl
  jz 1f
  push $0  # keeps the stack aligned
1:
  push 8(%rbp,%rdx,8)
  dec %rdx
  jnz 1b
2:
  callsift_load_arguments -96, %rbp
  call *%r10
  mov %rax, -48(%rbp)
  lea -96(%rbp), %rdi
  call callsift_after_hooked_call
  mov -48(%rbp), %rax
  .cfi_remember_state
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
3:
  .cfi_restore_state
  callsift_load_arguments -96, %rbp
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  jmp *%r10
  .cfi_endproc
  .size callsift_hooked_call, . - callsift_hooked_call

  .type callsift_enter_body, @function
callsift_enter_body:
  .cfi_startproc
  sub $56, %rsp
  .cfi_def_cfa_offset 64
  callsift_save_arguments
  mov %r10, %rdi
  call callsift_before_body
  mov %rax, %r11
  callsift_load_arguments 0, %rsp
  add $56, %rsp
  .cfi_def_cfa_offset 8
  jmp *%r11
  .cfi_endproc
  .size callsift_enter_body, . - callsift_enter_body
  .popsection
)");
