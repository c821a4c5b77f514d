// A system call made directly: it leaves `errno` alone, is no cancellation point, and passes by
// whatever a sanitizer or another preloaded library has put in front of libc.
#pragma once

namespace callsift::unwinder {

/// Returns the result, or the negated error number.
template <class A = long, class B = long, class C = long, class D = long, class E = long,
          class F = long>
inline long system_call(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0, F f = 0) {
  long result = number;
  register long fourth asm("r10") = (long)d;
  register long fifth asm("r8") = (long)e;
  register long sixth asm("r9") = (long)f;
  asm volatile("syscall"
               : "+a"(result)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return result;
}

}  // namespace callsift::unwinder
