#include "profiler/agent/unsampled_edges.hpp"

#include <link.h>
#include <unistd.h>

#include <cstring>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/agent_time.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/signal/stack_capture.hpp"
#include "unwinder/dynamic_section.hpp"

namespace callsift::agent {
namespace {

using protocol::EdgeCpu;

EdgeCpu edge(EdgeCpu::Kind kind, std::uint64_t cpu_ns) {
  return {.header = {protocol::RecordType::edge_cpu, sizeof(EdgeCpu)},
          .time_ns = now_ns(),
          .cpu_ns = cpu_ns,
          .kind = kind};
}

// The function that does all the loading, which the loader's entry point calls first.
std::uint64_t loaders_main_function() {
  const std::uint64_t base = _r_debug.r_ldbase;
  const std::uint64_t entry = base + reinterpret_cast<const Elf64_Ehdr*>(base)->e_entry;
  constexpr std::uint32_t kEndbr = 0xfa1e0ff3;
  constexpr std::uint32_t kPassStackAndCall = 0xe8e78948;
  std::array<std::uint32_t, 3> code;
  std::memcpy(code.data(), reinterpret_cast<const void*>(entry), sizeof code);
  const std::size_t call = code[0] == kEndbr ? 1 : 0;
  if (code[call] != kPassStackAndCall) return entry;
  return entry + 4 * (call + 2) + static_cast<std::int32_t>(code[call + 1]);
}

// The CPU clock runs on through `exec`, so it may also hold a program that we never entered. These
// are many times what loading takes, and tell the two apart.
std::uint64_t most_time_in_loader() {
  constexpr std::uint64_t kForExecNs = 10'000'000;
  constexpr std::uint64_t kForModuleNs = 1'000'000;
  constexpr std::uint64_t kForRelocationNs = 5000;
  constexpr std::uint64_t kForSearchOfModuleNs = 250;
  std::uint64_t modules = 0;
  std::uint64_t relocations = 0;
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    ++modules;
    if (module->l_ld == nullptr) continue;
    const unwinder::DynamicSection dynamic(module->l_addr, module->l_ld);
    for (const auto& table : dynamic.relocations()) relocations += table.size();
    relocations += dynamic.packed_relocations().size();
  }
  return kForExecNs + modules * kForModuleNs +
         relocations * (kForRelocationNs + modules * kForSearchOfModuleNs);
}

// Leaves out `fork`'s frame and those within it, which only call its handlers.
std::size_t depth_outside(const unwinder::Trail& trail, std::size_t depth, std::uint64_t fork) {
  constexpr std::size_t kDeepestHandler = 8;
  constexpr std::uint64_t kLongestFork = 2048;
  for (std::size_t index = depth - std::min(depth, kDeepestHandler); index < depth; ++index) {
    if (trail.frame(index).address() - fork < kLongestFork) return index;
  }
  return depth;
}

constinit std::uint64_t fork_function = 0;

}  // namespace

void send_time_in_loader(ThreadState& thread, std::uint64_t cpu_ns) {
  fork_function = reinterpret_cast<std::uint64_t>(CALLSIFT_LIBC(fork));
  EdgeCpu record = edge(EdgeCpu::Kind::start, cpu_ns);
  record.most_ns = most_time_in_loader();
  capture_only(thread, loaders_main_function());
  send_with_stack(thread,
                  {0, process.can_unwind ? unwinder::Stop::root : unwinder::Stop::not_walked},
                  record.header, record.stack);
}

void send_time_in_fork(ThreadState& thread, std::uint64_t cpu_ns) {
  EdgeCpu record = edge(EdgeCpu::Kind::start, cpu_ns);
  record.most_ns = cpu_ns;
  unwinder::Registers registers = unwinder::current_registers();
  run_on_walk_stack(thread, [&] {
    unwinder::Walk walk = capture_stack(thread, registers, fork_function);
    walk.depth = depth_outside(thread.trail, walk.depth, fork_function);
    send_with_stack(thread, walk, record.header, record.stack);
  });
}

void warm_up_walk_from_fork(ThreadState& thread) {
  const SignalsHeld held;
  const AgentTime own(&thread);
  unwinder::Registers registers = unwinder::current_registers();
  run_on_walk_stack(thread, [&] { capture_stack(thread, registers); });
}

void send_stack_of_exit(ThreadState& thread) {
  // For a small process, the walk would cost more than all that is left.
  constexpr long kLeastKib = 8192;
  const rusage usage = usage_of(RUSAGE_THREAD);
  if (usage.ru_maxrss < kLeastKib || current_mode() != protocol::Mode::sampling) return;
  const SignalsHeld held;
  const AgentTime own(&thread);
  unwinder::Registers registers = unwinder::current_registers();
  run_on_walk_stack(thread, [&] {
    const unwinder::Walk walk =
        capture_stack(thread, registers, reinterpret_cast<std::uint64_t>(CALLSIFT_LIBC(_exit)));
    timespec used{};
    system_call(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used);
    EdgeCpu record = edge(EdgeCpu::Kind::exit, to_ns(used));
    send_with_stack(thread, walk, record.header, record.stack);
  });
}

}  // namespace callsift::agent
