#include "profiler/os/x86_64/clean_exec.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {

struct SystemCall {
  long number = -1;  // which ends a list
  std::array<std::uintptr_t, 3> arguments{};
  long result = 0;
};
static_assert(sizeof(SystemCall) == 40);

/// In assembly, since it may use no memory but the list and its own code: not even the stack.
extern "C" void callsift_make_system_calls(SystemCall* list);
asm(R"(
  .pushsection .text
  .balign 64  # it is shorter than that, and so lies in one page
  .globl callsift_make_system_calls
  .hidden callsift_make_system_calls
  .type callsift_make_system_calls, @function
callsift_make_system_calls:
  mov %rdi, %r8
1:
  mov (%r8), %rax
  test %rax, %rax
  js 2f
  mov 8(%r8), %rdi
  mov 16(%r8), %rsi
  mov 24(%r8), %rdx
  syscall
  mov %rax, 32(%r8)
  add $40, %r8
  jmp 1b
2:
  ret
  .size callsift_make_system_calls, . - callsift_make_system_calls
  .popsection
)");

/// From the thread pointer to where the kernel writes at each preemption. glibc has it from 2.35.
extern "C" [[gnu::weak]] const std::ptrdiff_t __rseq_offset;  // NOLINT

struct CleanExec::Shared {
  std::array<SystemCall, 16> calls;
  const SystemCall* exec_call = nullptr;
  int error = 0;
  timespec time{};
  rusage counts{};
  std::array<char, 96> schedule{};  // the text of /proc/self/schedstat
  char reset_peak = '5';            // the word for that in /proc/self/clear_refs
  char* path = nullptr;
  char** arguments = nullptr;
  char** environment = nullptr;
};

namespace {

constexpr std::uintptr_t kPage = 4096;
constexpr std::uintptr_t kEndOfAddresses = (std::uintptr_t{1} << 47) - kPage;

std::uintptr_t word(auto* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
std::uintptr_t word(auto number) { return static_cast<std::uintptr_t>(number); }

/// A handler is that of an emulator, a sanitizer or a preloaded profiler, which needs its memory,
/// and may need to see the `exec`.
bool has_signal_handlers() {
  static const bool has = [] {
    constexpr std::uint64_t kLibpthreadsOwn = std::uint64_t{3} << 31;  // signals 32 and 33
    const std::optional<std::string> caught = field_in(kernel_file("/proc/self/status"), "SigCgt");
    return !caught || (std::strtoull(caught->c_str(), nullptr, 16) & ~kLibpthreadsOwn) != 0;
  }();
  return has;
}

struct Range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

/// In the order of their addresses.
std::array<Range, 5> ranges_to_keep(std::span<std::byte> shared) {
  std::uintptr_t thread = 0;
  asm("mov %%fs:0, %0" : "=r"(thread));
  const std::uintptr_t rseq = thread + (&__rseq_offset != nullptr ? __rseq_offset : 0);
  const std::uintptr_t code = word(&callsift_make_system_calls);
  // The kernel's own pages may be sealed, and then a `munmap` that touches them frees nothing.
  const std::uintptr_t vdso = std::max(::getauxval(AT_SYSINFO_EHDR), 8 * kPage);
  std::array<Range, 5> kept = {{{word(shared.data()), word(shared.data()) + shared.size()},
                                {code, code + 1},
                                {std::min(rseq, thread - 2 * kPage), thread + kPage},
                                {vdso - 8 * kPage, vdso + 4 * kPage},
                                {kEndOfAddresses, kEndOfAddresses}}};
  for (Range& range : kept) {
    range = {range.begin / kPage * kPage, (range.end + kPage - 1) / kPage * kPage};
  }
  std::ranges::sort(kept, {}, &Range::begin);
  return kept;
}

}  // namespace

CleanExec::CleanExec(const std::string& path, const std::vector<std::string>& arguments,
                     const std::vector<std::string>& environment) {
  const std::size_t pointer_count = arguments.size() + 1 + environment.size() + 1;
  std::size_t size = sizeof(Shared) + pointer_count * sizeof(char*) + path.size() + 1;
  for (const std::string& text : arguments) size += text.size() + 1;
  for (const std::string& text : environment) size += text.size() + 1;
  void* const start =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw_errno("cannot prepare a run");
  memory_ = {static_cast<std::byte*>(start), size};
  shared_ = new (start) Shared;

  auto* next_pointer = reinterpret_cast<char**>(shared_ + 1);
  auto* next_text = reinterpret_cast<char*>(next_pointer + pointer_count);
  const auto copy = [&](const std::string& text) {
    return std::exchange(next_text, std::ranges::copy(text, next_text).out + 1);
  };
  const auto copy_all = [&](const std::vector<std::string>& texts) {
    return std::exchange(next_pointer, std::ranges::transform(texts, next_pointer, copy).out + 1);
  };
  shared_->path = copy(path);
  shared_->arguments = copy_all(arguments);
  shared_->environment = copy_all(environment);
  has_signal_handlers();  // so that no child has to find out
}

CleanExec::~CleanExec() { ::munmap(memory_.data(), memory_.size()); }

pid_t CleanExec::start(const std::function<void()>& prepare,
                       const std::optional<cpu_set_t>& affinity) const {
  const pid_t pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid > 0) return pid;
  prepare();
  if (pin_to(affinity)) become_program();
  shared_->error = errno;
  ::_exit(EXIT_FAILURE);
}

void CleanExec::become_program() const {
  Shared& shared = *shared_;
  SystemCall* next = shared.calls.data();
  const auto add = [&](long number, auto... arguments) {
    *next = {number, {word(arguments)...}};
    return next++;
  };
  const bool unmaps_memory = !has_signal_handlers();
  if (unmaps_memory) {
    std::uintptr_t from = 0;
    for (const Range& kept : ranges_to_keep(memory_)) {
      if (from < kept.begin) add(SYS_munmap, from, kept.begin - from);
      from = std::max(from, kept.end);
    }
    add(SYS_write, ::open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC), &shared.reset_peak, 1);
  }
  add(SYS_read, ::open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC), shared.schedule.data(),
      shared.schedule.size() - 1);
  // The kernel brings a thread's CPU time up to date when its clock is read.
  add(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &shared.time);
  add(SYS_getrusage, RUSAGE_SELF, &shared.counts);
  add(SYS_clock_gettime, CLOCK_MONOTONIC, &shared.time);
  if (unmaps_memory) {
    shared.exec_call = add(SYS_execve, shared.path, shared.arguments, shared.environment);
    add(SYS_exit_group, EXIT_FAILURE);
  }
  callsift_make_system_calls(shared.calls.data());
  ::execve(shared.path, shared.arguments, shared.environment);
}

int CleanExec::error() const {
  return shared_->exec_call ? static_cast<int>(-shared_->exec_call->result) : shared_->error;
}

UsedBeforeExec CleanExec::used_before() const {
  const auto runnable_ns =
      static_cast<double>(parse_schedule(shared_->schedule.data()).runnable_ns);
  const auto time =
      std::chrono::seconds(shared_->time.tv_sec) + std::chrono::nanoseconds(shared_->time.tv_nsec);
  return {std::chrono::steady_clock::time_point(time), shared_->counts, runnable_ns / 1e9};
}

}  // namespace callsift
