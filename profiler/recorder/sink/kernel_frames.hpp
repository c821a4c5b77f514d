// Enters addresses in the kernel's code as locations, and names them from /proc/kallsyms. Only
// offsets are stored, so a recording does not tell where the kernel was loaded.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "profiler/os/kernel_symbols.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

class KernelFrames {
 public:
  /// Reads `listing` when the first address comes.
  explicit KernelFrames(Journal& journal, std::filesystem::path listing = "/proc/kallsyms")
      : journal_(journal), listing_(std::move(listing)) {}

  /// Reads it now. The kernel takes a tenth of a second to list it, in which a ring may fill.
  void read_symbols() { symbols(); }

  LocationId location(LocationKind kind, std::uint64_t address);
  /// Writes the names of the locations that are new since the last time.
  void checkpoint();

 private:
  const KernelSymbols& symbols();
  ModuleId module_of(std::string_view loadable);
  LocationId enter(LocationKind kind, std::uint64_t address);

  Journal& journal_;
  std::filesystem::path listing_;
  std::optional<KernelSymbols> symbols_;
  std::map<std::string_view, ModuleId> modules_;
  std::unordered_map<std::uint64_t, LocationId> instructions_;  // by runtime address
  std::unordered_map<std::uint64_t, LocationId> return_addresses_;
  LocationId unknown_ = kNone;
  std::map<std::uint64_t, JitFunction> unwritten_;
};

}  // namespace callsift
