// Functions without unwind data, in the shapes that real assembly has. Each spins for as many
// rounds as its argument says, and leaves its return address where a wrong rule would look.
#define FUNCTION(name) .p2align 4; .globl name; .type name, @function; name:
#define SPIN 9: dec %rdi; jg 9b
#define LITTER(from) mov from, %rcx; mov %rcx, (%rsp); mov %rcx, 8(%rsp); mov %rcx, 16(%rsp)

  .text
FUNCTION(old_stack_in_rbx)  // as in OpenBLAS
  sub $24, %rsp
  mov %rbx, (%rsp)
  mov %rbp, 8(%rsp)
  mov %rsp, %rbx
  sub $0x7080, %rsp
  and $-4096, %rsp
  mov $1, %ebp
  LITTER(24(%rbx))
  SPIN
  mov %rbx, %rsp
  mov (%rsp), %rbx
  mov 8(%rsp), %rbp
  add $24, %rsp
  ret

FUNCTION(old_stack_in_rbp)
  push %rbp
  push %rbx
  mov %rsp, %rbp
  sub $64, %rsp
  and $-64, %rsp
  xor %ebx, %ebx
  LITTER(16(%rbp))
  SPIN
  mov %rbp, %rsp
  pop %rbx
  pop %rbp
  ret

FUNCTION(old_stack_in_r11)  // as in dav1d, where it outlives the call of a helper
  mov %rsp, %r11
  sub $64, %rsp
  and $-64, %rsp
  LITTER((%r11))
  call .Lhelper
  mov %r11, %rsp
  ret

FUNCTION(old_stack_in_slot)  // as in OpenSSL
  mov %rsp, %rax
  push %rbx
  push %rbp
  mov $64, %ebx
  mov %rbx, %rbp
  sub %rbx, %rsp
  and $-64, %rsp
  mov %rax, 32(%rsp)
  LITTER((%rax))
  xor %eax, %eax
  call .Lhelper
  mov 32(%rsp), %rsi
  mov -16(%rsi), %rbp
  mov -8(%rsi), %rbx
  lea (%rsi), %rsp
  ret

FUNCTION(by_table)  // of a form that no compiler writes
  push %rbp
  sub $32, %rsp
  LITTER(40(%rsp))
  lea .Ltable(%rip), %rbp
  movzwl (%rbp), %eax
  add %rbp, %rax
  jmp *%rax
.Ltable:
  .short .Lcase - .Ltable
  .byte 0x50, 0x50, 0x48, 0xb8  // two pushes, and the start of an instruction that hides the next
.Lcase:
  SPIN
  add $32, %rsp
  pop %rbp
  ret

FUNCTION(by_tail_jump)
  push %rbx
  sub $32, %rsp
  LITTER(40(%rsp))
  jmp .Lshared_end

FUNCTION(beside_a_dead_end)
  push %rbx
  sub $32, %rsp
  LITTER(40(%rsp))
  test %rdi, %rdi
  jns 1f
  push %rax
  push %rax
  call abort@PLT
1:
  SPIN
.Lshared_end:
  SPIN
  add $32, %rsp
  pop %rbx
  ret

FUNCTION(unrolled)
  push %rbp
  sub $32, %rsp
  LITTER(40(%rsp))
1:
  .rept 20000
  add %rdi, %rbp
  .endr
  sub $20000, %rdi
  jg 1b
  add $32, %rsp
  pop %rbp
  ret

FUNCTION(probes_its_stack)
  lea -0x8000(%rsp), %r11
1:
  sub $0x1000, %rsp
  orq $0, (%rsp)
  cmp %r11, %rsp
  jne 1b
  xor %r11d, %r11d
  LITTER(0x8000(%rsp))
  SPIN
  add $0x8000, %rsp
  ret

FUNCTION(helper)
.Lhelper:
  SPIN
  ret

FUNCTION(of_unknown_height)  // must be refused
  mov (%rsp), %rax
  mov %rdi, %rsi
  and $64, %esi
  add $40, %rsi
  sub %rsi, %rsp
  LITTER(%rax)
  SPIN
  add %rsi, %rsp
  ret

  .section .note.GNU-stack, "", @progbits
