// The unwind rules of another process's module that its `.eh_frame_hdr` does not lead to. A static
// program often has no such index at all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "profiler/os/descriptor.hpp"
#include "unwinder/target.hpp"

namespace callsift {

class RuleIndex {
 public:
  /// Sets the module's `unindexed_rules`, which hold for as long as this object lives.
  void fill(unwinder::CodeModule& module, const Descriptor& file, std::uint64_t bias);

  /// Entries that the process has not loaded have addresses that no process has.
  static bool is_made_up(std::uint64_t address) { return address >> 56 == kMadeUp >> 56; }
  bool read(std::uint64_t address, std::uint64_t& word) const;

 private:
  static constexpr std::uint64_t kMadeUp = std::uint64_t{1} << 60;

  std::vector<std::uint64_t> storage_;
};

}  // namespace callsift
