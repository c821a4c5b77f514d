#include "profiler/agent/signal/x86_64/returned_call.hpp"

#include <algorithm>
#include <cerrno>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {
namespace {

// The nearest constant before `end` that passes the test, which is also given the byte before it.
template <class Test>
long find_constant(ProgramMemory& memory, std::uint64_t end, std::uint64_t reach, Test test) {
  struct [[gnu::packed]] {
    std::uint8_t opcode;
    std::uint32_t constant;
  } code{};
  for (std::uint64_t back = sizeof code; back <= reach && memory.read(end - back, code); ++back) {
    if (test(code.opcode, code.constant)) return code.constant;
  }
  return -1;
}

}  // namespace

bool ReturnedCall::was_interrupted() const { return is_there() && registers_[REG_RAX] == -EINTR; }

long ReturnedCall::number() {
  constexpr std::uint64_t kSizeOfSyscallFunction = 48;
  if (registers_[REG_RIP] - process.syscall_function < kSizeOfSyscallFunction) {
    return this_thread.masked_raw_call != 0 ? long{this_thread.masked_raw_call} : -1;
  }
  constexpr std::uint8_t kMoveToEax = 0xb8;
  bool passed_another_call = false;
  const auto is_number = [&](std::uint8_t opcode, std::uint32_t value) {
    passed_another_call |= opcode == 0x0f && (value & 0xff) == 0x05;
    return !passed_another_call && opcode == kMoveToEax && value < 1024;
  };
  return find_constant(memory_, registers_[REG_RIP] - kSyscallSize, 48, is_number);
}

bool ReturnedCall::may_be(long wanted) {
  const auto is_loaded_before = [&](std::uint64_t end) {
    return find_constant(memory_, end, 128,
                         [&](std::uint8_t, std::uint32_t value) { return value == wanted; }) >= 0;
  };
  std::uint64_t caller = 0;
  return is_loaded_before(registers_[REG_RIP]) ||
         std::find(registers_, registers_ + REG_RSP, wanted) != registers_ + REG_RSP ||
         (memory_.read(registers_[REG_RSP], caller) && is_loaded_before(caller));
}

std::uint64_t ReturnedCall::address_of_mask() {
  std::uint64_t address = 0;
  switch (number()) {
    case SYS_rt_sigsuspend:
      return registers_[REG_RDI];
    case SYS_ppoll:
      return registers_[REG_R10];
    case SYS_epoll_pwait:
    case kEpollPwait2:
      return registers_[REG_R8];
    case SYS_pselect6:
      return memory_.read(registers_[REG_R9], address) ? address : 0;
    case ring::kEnter:
      if ((registers_[REG_R10] & ring::kHasOptions) == 0) return registers_[REG_R8];
      return memory_.read(registers_[REG_R8], address) ? address : 0;
    default:
      return 0;
  }
}

SignalMask ReturnedCall::mask_while_waiting() {
  SignalMask mask = saved_mask_;
  if (was_interrupted() && !process.is_confined) memory_.read(address_of_mask(), mask);
  return mask;
}

}  // namespace callsift::agent
