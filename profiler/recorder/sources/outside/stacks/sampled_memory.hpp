// Shows the unwinder a process that is sampled from outside: a stretch of one stack, the code from
// its files, and only for the rest its memory as it is now.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/rules/target_with_files.hpp"
#include "profiler/recorder/sources/outside/stacks/code_map.hpp"

namespace callsift {

class SampledMemory final : public TargetWithFiles {
 public:
  SampledMemory(CodeMap& code, CodeRanges& generated) : code_(code), generated_(generated) {
    seeks_fiber_root = true;
    fiber_root = code.fiber_root;
  }

  /// For the stack as a sample saw it. No word of it outside `copy` can be read.
  void begin_copy(Task task, unwinder::StackWindow copy);
  /// For the stack as it is now, of which about `size` bytes from `address` will be wanted. They
  /// are read at once, to leave the thread little time to change them. False, with errno, if it
  /// fails. With `as_sampled`, those words stand for the stack, and the rest is read at need.
  bool begin_live(Task task, std::uint64_t address, std::size_t size,
                  std::span<const std::uint64_t> as_sampled = {});

  /// Goes on with the outermost page as it was a few microseconds later.
  void take_echo();

  /// The address of the last word that could not be read.
  std::uint64_t missed() const { return missed_; }

  bool read(std::uint64_t address, std::uint64_t& word) override;
  const unwinder::CodeModule* module_at(std::uint64_t address) override;
  bool is_generated_code(std::uint64_t address) override { return generated_.contains(address); }
  bool has_generated_code() override { return !generated_.empty(); }
  unwinder::Runtime runtime() override { return generated_.runtime().view(); }

 private:
  using Page = std::array<std::byte, kPageSize + 8>;

  PlacedRules rules_of(const unwinder::CodeModule& module) override;
  const TaskFile& memory();
  bool read_live(std::uint64_t address, std::uint64_t& word);

  CodeMap& code_;
  CodeRanges& generated_;
  Task task_;
  std::optional<TaskFile> memory_;
  bool is_live_ = false;
  std::uint64_t missed_ = 0;
  const LoadedCode* last_code_ = nullptr;  // in this walk
  std::vector<std::byte> live_stack_;
  std::vector<std::byte> echo_;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace callsift
