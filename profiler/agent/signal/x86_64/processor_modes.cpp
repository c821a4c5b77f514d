#include "profiler/agent/signal/x86_64/processor_modes.hpp"

#include <asm/prctl.h>
#include <linux/prctl.h>

#include "profiler/agent/signal/process_state.hpp"

namespace callsift::agent {
namespace {

constexpr std::uint64_t kTroublesomeFlags = kTrapFlag | kAlignmentCheckFlag;

// These push, so they are kept from functions that have something below the stack pointer.
[[gnu::noinline]] std::uint64_t read_flags() { return __builtin_ia32_readeflags_u64(); }
[[gnu::noinline]] void write_flags(std::uint64_t flags) { __builtin_ia32_writeeflags_u64(flags); }

}  // namespace

constinit ModesInUse modes_in_use;

bool may_read_counter() {
  int mode = 0;
  return !modes_in_use.forbids_counter ||
         (system_call(SYS_prctl, PR_GET_TSC, &mode) == 0 && mode == PR_TSC_ENABLE);
}

// It answers this request, which a processor passes over.
bool runs_under_valgrind() {
  constexpr std::array<std::uint64_t, 6> kIsRunning{0x1001};
  std::uint64_t answer = 0;
  asm volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi; xchg %%rbx, %%rbx"
               : "+d"(answer)
               : "a"(kIsRunning.data())
               : "cc", "memory");
  return answer != 0;
}

PlainModes::PlainModes()
    : flags_(read_flags() & kTroublesomeFlags), vector_control_(__builtin_ia32_stmxcsr()) {
  constexpr std::uint32_t kExceptionsMasked = 0x1f80;
  if (flags_ != 0) write_flags(read_flags() & ~kTroublesomeFlags);
  if ((~vector_control_ & kExceptionsMasked) != 0) __builtin_ia32_ldmxcsr(kExceptionsMasked);
}

PlainModes::~PlainModes() {
  if (__builtin_ia32_stmxcsr() != vector_control_) __builtin_ia32_ldmxcsr(vector_control_);
  if (flags_ != 0) write_flags(read_flags() | flags_);
}

void HandlerModes::stop_checking_alignment() { write_flags(read_flags() & ~kAlignmentCheckFlag); }

void open_every_key(const ucontext_t& context) {
  constexpr std::uint64_t kKeysFeature = 1 << 9;
  const _fpx_sw_bytes* state = saved_state_of(context);
  if (state == nullptr || (state->xstate_bv & kKeysFeature) == 0) return;
  asm volatile("wrpkru" : : "a"(0), "c"(0), "d"(0) : "memory");
}

void HandlerModes::ask_for_thread_pointer(std::uint64_t& pointer) {
  if (!process.is_confined) system_call(SYS_arch_prctl, ARCH_GET_FS, &pointer);
}

void HandlerModes::set_thread_pointer(std::uint64_t pointer) {
  if (modes_in_use.has_base_instructions) {
    asm volatile("wrfsbase %0" : : "r"(pointer) : "memory");
  } else {
    system_call(SYS_arch_prctl, ARCH_SET_FS, pointer);
  }
}

const _fpx_sw_bytes* saved_state_of(const ucontext_t& context) {
  if (context.uc_mcontext.fpregs == nullptr) return nullptr;
  // In the last bytes of the legacy area, which the processor leaves alone.
  const auto* state = reinterpret_cast<const _fpx_sw_bytes*>(context.uc_mcontext.fpregs + 1) - 1;
  return state->magic1 == FP_XSTATE_MAGIC1 ? state : nullptr;
}

}  // namespace callsift::agent
