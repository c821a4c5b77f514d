// Shows the unwinder another process: its memory through /proc, and its modules from its maps.
#pragma once

#include <deque>
#include <unordered_map>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/process/address_space.hpp"
#include "profiler/recorder/rules/target_with_files.hpp"
#include "profiler/recorder/x86_64/processor.hpp"
#include "unwinder/loaded_elf.hpp"

namespace callsift {

class RemoteProcess final : public TargetWithFiles {
 public:
  /// The memory stays readable even if the process later gives up its privileges.
  explicit RemoteProcess(AddressSpace& space);

  bool is_readable() const {
    return memory_.with_descriptor([](const Descriptor& file) { return static_cast<bool>(file); });
  }
  /// Forgets what was read before. `task` is any thread that is alive.
  void begin_look(Task task);
  /// Reads the innermost frames at once, before the thread can change them. False if they are not
  /// there, as when `exec` has replaced the program.
  bool copy_stack(std::uint64_t stack_pointer);

  bool read(std::uint64_t address, std::uint64_t& word) override;
  const unwinder::CodeModule* module_at(std::uint64_t address) override;
  bool is_generated_code(std::uint64_t address) override { return generated_.contains(address); }
  bool has_generated_code() override { return !generated_.empty(); }
  unwinder::Runtime runtime() override { return space_.jit().ranges().runtime().view(); }

  /// Null for a frame outside every module.
  MappedModule* module_of(unwinder::Frame frame);

 private:
  struct Known : unwinder::CodeModule {
    unwinder::LoadedElf elf;
    std::vector<std::uint8_t> build_id;
    MappedModule* mapped = nullptr;
    std::uint64_t checked_in_look = 0;
    bool is_gone = false;
  };
  using Page = std::array<std::byte, kPageSize>;

  PlacedRules rules_of(const unwinder::CodeModule& module) override;
  bool read_from_file(std::uint64_t start, Page& page) const;
  const Page* page_at(std::uint64_t address);
  std::vector<std::uint8_t> build_id_of(const unwinder::LoadedElf& elf);
  const MapsLine* mapping_at(std::uint64_t address);
  const Known* discover(std::uint64_t address);

  AddressSpace& space_;
  const CodeRanges& generated_;
  Task task_;
  TaskFile memory_;

  std::uint64_t look_ = 0;
  std::unordered_map<std::uint64_t, Page> pages_;
  std::deque<Known> modules_;
  std::vector<MapsLine> maps_;
  std::uint64_t maps_read_in_look_ = 0;
  std::uint64_t maps_read_ns_ = 0;
};

}  // namespace callsift
