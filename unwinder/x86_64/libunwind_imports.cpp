#include "unwinder/x86_64/libunwind_imports.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>

#include "unwinder/dynamic_section.hpp"
#include "unwinder/x86_64/system_call.hpp"

namespace callsift::unwinder {
namespace {

long succeed() { return 0; }
long fail() { return -1; }
long page_size() { return 4096; }  // the only thing that it asks `sysconf`
[[noreturn]] void give_up() { __builtin_trap(); }

int* error_number() {
  static constinit int number = ENOSYS;
  return &number;
}

// Its pools grow only by anonymous memory.
long map(void*, std::size_t size) {
  const long result =
      system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return result < 0 ? -1 : result;
}
long call(long number, void* address, std::size_t size) {
  return number == SYS_mmap ? map(address, size) : -1;
}
// It allocates once, for the address space, and never frees.
long allocate(std::size_t size) {
  const long result = map(nullptr, size);
  return result < 0 ? 0 : result;
}
long allocate_zeros(std::size_t count, std::size_t size) { return allocate(count * size); }

}  // namespace

const void* libunwind_import(const char* name, bool is_weak) {
  const void* found = nullptr;
  const auto offer = [&](auto* function, auto... names) {
    if ((is_same_name(name, names) || ...)) found = reinterpret_cast<const void*>(function);
  };
  offer(std::memcpy, "memcpy", "__memcpy_chk");
  offer(std::memmove, "memmove", "__memmove_chk");
  offer(std::memset, "memset", "__memset_chk");
  offer(std::memcmp, "memcmp", "bcmp");
  offer(std::strlen, "strlen");
  offer(map, "mmap", "mmap64");
  offer(call, "syscall");
  offer(allocate, "malloc");
  offer(allocate_zeros, "calloc");
  offer(page_size, "getpagesize", "sysconf");
  offer(error_number, "__errno_location");
  offer(succeed, "pthread_mutex_init", "pthread_mutex_lock", "pthread_mutex_unlock", "sigfillset",
        "sigprocmask", "pthread_sigmask", "getenv", "secure_getenv");
  offer(give_up, "abort", "__assert_fail", "__stack_chk_fail");
  return found != nullptr || is_weak ? found : reinterpret_cast<const void*>(fail);
}

}  // namespace callsift::unwinder
