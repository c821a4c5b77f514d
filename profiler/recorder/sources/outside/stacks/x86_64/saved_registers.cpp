#include "profiler/recorder/sources/outside/stacks/x86_64/saved_registers.hpp"

#include "unwinder/x86_64/decoder.hpp"

namespace callsift {
namespace {

using namespace unwinder;

constexpr std::uint64_t kMadeUpStack = std::uint64_t{1} << 62;
constexpr std::uint64_t kReach = 1 << 30;

/// The process, with a stack in which each word holds its own address.
class WithMadeUpStack final : public Target {
 public:
  explicit WithMadeUpStack(Target& process) : process_(process) {}

  bool read(std::uint64_t address, std::uint64_t& word) override {
    word = address;
    return address - (kMadeUpStack - kReach) < 2 * kReach || process_.read(address, word);
  }
  const CodeModule* module_at(std::uint64_t address) override {
    return process_.module_at(address);
  }

 private:
  Target& process_;
};

}  // namespace

SavedRegisters::Slots SavedRegisters::find_slots(Target& process, Frame frame) {
  Registers registers{.after_call = frame.is_return_address()};
  // The two usual bases differ from the rest, so an unchanged register cannot pass for a slot.
  for (unsigned number = 0; number < kRip; ++number) registers.set(number, kMadeUpStack + 1);
  registers.set(kRbp, kMadeUpStack + 2);
  registers.set(kRsp, kMadeUpStack);
  registers.set(kRip, frame.address());
  WithMadeUpStack memory(process);
  const CodeModule* module = process.module_at(frame.lookup_address());
  Slots slots{};
  if (Stop stop{};
      module == nullptr || !step_through_libunwind(memory, *module, frame, registers, stop))
    return slots;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const std::uint64_t value = registers.value[kPreservedRegisters[index]];
    const auto slot = static_cast<std::int32_t>(value - registers.value[kRsp]);
    if (slot % 8 == 0) slots[index] = slot;
  }
  return slots;
}

void SavedRegisters::restore(Target& process, Frame frame, std::uint64_t callers_stack_pointer,
                             Registers& registers) {
  const auto [known, is_new] = slots_.try_emplace(frame.word());
  if (is_new) known->second = find_slots(process, frame);
  for (std::size_t index = 0; index < kPreservedRegisters.size(); ++index) {
    const std::uint64_t address = callers_stack_pointer + known->second[index];
    // One below the stack pointer has been popped.
    if (std::uint64_t word = 0; known->second[index] != 0 && address >= registers.value[kRsp] &&
                                process.read(address, word)) {
      registers.value[kPreservedRegisters[index]] = word;
    }
  }
  registers.value[kRsp] = callers_stack_pointer;
}

}  // namespace callsift
