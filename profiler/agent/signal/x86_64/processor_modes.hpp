// Modes that a program may put its processor in, and that our code cannot run under.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <cstdint>

#include "profiler/agent/signal/agent_stack.hpp"

namespace callsift::agent {

inline constexpr std::uint64_t kTrapFlag = 1 << 8;
inline constexpr std::uint64_t kAlignmentCheckFlag = 1 << 18;

/// What the agent must be ready for.
struct ModesInUse {
  bool has_base_instructions = false;  // `wrfsbase` works, and nothing tells us of its use
  std::atomic<bool> moves_thread_pointer{false};  // by `arch_prctl`
  std::atomic<bool> protection_keys{false};
  std::atomic<bool> forbids_counter{false};  // in some thread, at some time
};
extern constinit ModesInUse modes_in_use;

/// At start-up, from AT_HWCAP2.
inline void find_processor_modes(unsigned long capabilities) {
  modes_in_use.has_base_instructions = (capabilities & 2) != 0;
}

/// Any of the compiler's unaligned moves would then fault.
inline bool checks_alignment() {
  return (__builtin_ia32_readeflags_u64() & kAlignmentCheckFlag) != 0;
}

/// Whether `rdtsc` works in the calling thread.
bool may_read_counter();

bool runs_under_valgrind();

/// A handler starts with access to the default key alone, and the program's stacks may have others.
void open_every_key(const ucontext_t& context);

/// For a stretch of a wrapper. An unaligned access would fault, a single step with SIGTRAP blocked
/// would kill, and our arithmetic would raise the program's floating-point exceptions.
class PlainModes {
 public:
  PlainModes();
  PlainModes(const PlainModes&) = delete;
  PlainModes& operator=(const PlainModes&) = delete;
  ~PlainModes();

 private:
  std::uint32_t flags_;
  std::uint32_t vector_control_;
};

/// For the whole of a handler. The kernel has reset the other modes, and `sigreturn` brings back
/// all but the thread pointer. Thread-local storage may only be used in a function that is not
/// inlined beside this, since the compiler takes its address for a constant.
class HandlerModes {
 public:
  explicit HandlerModes(const ucontext_t& context) {
    if ((context.uc_mcontext.gregs[REG_EFL] & kAlignmentCheckFlag) != 0) [[unlikely]]
      stop_checking_alignment();
    if (modes_in_use.protection_keys.load(std::memory_order_relaxed)) [[unlikely]]
      open_every_key(context);
    const AgentStack* own = as_agent_stack(context.uc_stack);
    if (own == nullptr) return;
    program_pointer_ = thread_pointer(own->thread_pointer);
    is_moved_ = program_pointer_ != own->thread_pointer;
    if (is_moved_) [[unlikely]]
      set_thread_pointer(own->thread_pointer);
  }
  HandlerModes(const HandlerModes&) = delete;
  HandlerModes& operator=(const HandlerModes&) = delete;
  ~HandlerModes() {
    if (is_moved_) [[unlikely]]
      set_thread_pointer(program_pointer_);
  }

 private:
  static std::uint64_t thread_pointer(std::uint64_t usual) {
    if (modes_in_use.has_base_instructions) {
      asm volatile("rdfsbase %0" : "=r"(usual));
    } else if (modes_in_use.moves_thread_pointer.load(std::memory_order_relaxed)) {
      ask_for_thread_pointer(usual);
    }
    return usual;
  }
  static void ask_for_thread_pointer(std::uint64_t& pointer);
  static void set_thread_pointer(std::uint64_t pointer);
  static void stop_checking_alignment();

  std::uint64_t program_pointer_ = 0;
  bool is_moved_ = false;
};

/// Linux's description of the vector registers in a signal frame. Null under valgrind, whose frames
/// are its own.
const _fpx_sw_bytes* saved_state_of(const ucontext_t& context);

}  // namespace callsift::agent
