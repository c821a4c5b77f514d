#include "profiler/os/roomy_stack.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

namespace callsift {
namespace {

// libdw alone takes over 128 KiB to read a line table.
constexpr std::size_t kStackSize = std::size_t{8} << 20;
constexpr std::size_t kGuardSize = std::size_t{64} << 10;

}  // namespace

// Not in a second thread: the first would take the signals that the recorder passes on.
void run_on_roomy_stack(const std::function<void()>& work) {
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= kStackSize) return work();
  void* const stack = mmap(nullptr, kGuardSize + kStackSize, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return work();
  mprotect(stack, kGuardSize, PROT_NONE);

  static const std::function<void()>* pending = nullptr;  // makecontext passes on only integers
  static ucontext_t outside, inside;
  pending = &work;
  getcontext(&inside);
  inside.uc_stack = {.ss_sp = stack, .ss_size = kGuardSize + kStackSize};
  inside.uc_link = &outside;
  void (*const start)() = [] { (*pending)(); };
  makecontext(&inside, start, 0);
  swapcontext(&outside, &inside);
  pending = nullptr;
}

}  // namespace callsift
