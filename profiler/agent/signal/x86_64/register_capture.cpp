#include "profiler/agent/signal/x86_64/register_capture.hpp"

#include <utility>

#include "profiler/agent/signal/modules/in_process_target.hpp"
#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/ring_writer.hpp"

namespace callsift::agent {

using protocol::kPageSize;
using protocol::RegisterSample;

namespace {

// Reading code takes a system call, so that of a hot address in a file is left out. It is sent anew
// in a fork child, and every 67 ms in case the recorder missed it.
bool was_sent_lately(ThreadState& thread, std::uint64_t address, std::uint64_t time_ns) {
  auto& sent_lately = thread.code_sent_lately;
  const std::uint64_t mark = address ^ ((time_ns >> 26) + process.pid * 0x9e37) << 48;
  return std::exchange(sent_lately[address % sent_lately.size()], mark) == mark &&
         find_permanent_module(address) != nullptr;
}

}  // namespace

void send_registers(ThreadState& thread, const ucontext_t& context, std::uint64_t time_ns) {
  static constexpr std::array<std::uint8_t, 16> kEncodingOrder = {
      REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  constexpr std::uint64_t kReach = RegisterSample::kReach;
  constexpr auto kType = protocol::RecordType::register_sample;

  protocol::Slot& slot = *thread.slot;
  auto* record = reinterpret_cast<RegisterSample*>(reserve(slot, kType, sizeof(RegisterSample)));
  if (record == nullptr) return;
  record->header = {kType, sizeof *record};
  record->time_ns = time_ns;
  for (std::size_t number = 0; number < kEncodingOrder.size(); ++number) {
    record->registers[number] = context.uc_mcontext.gregs[kEncodingOrder[number]];
  }

  // Even the page that is running may be unreadable: protection keys allow execute-only code.
  InProcessTarget self;
  const auto is_readable = [&](std::uint64_t address) {
    std::uint64_t word = 0;
    return self.read(address / sizeof word * sizeof word, word);
  };
  const std::uint64_t address = context.uc_mcontext.gregs[REG_RIP];
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  if (!was_sent_lately(thread, address, time_ns) && is_readable(address)) {
    before = is_readable(address - kReach) ? kReach : address % kPageSize;
    after = is_readable(address + kReach - 1) ? kReach : kPageSize - address % kPageSize;
    std::memcpy(&record->code[kReach - before], reinterpret_cast<const void*>(address - before),
                before + after);
  }
  record->address = address;
  record->bytes_before = static_cast<std::uint16_t>(before);
  record->bytes_after = static_cast<std::uint16_t>(after);
  commit(slot, sizeof *record);
}

}  // namespace callsift::agent
