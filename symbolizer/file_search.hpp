// Finds the files that describe a binary, and accepts only those that provably belong to it.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/symbolizer.hpp"

namespace callsift::symbolizer {

struct ModuleFiles {
  std::optional<ElfFile> binary;
  std::optional<ElfFile> separate;  // a debug file, or an unstripped copy
  std::optional<ElfFile> mini;      // MiniDebugInfo
  std::string file_problem;         // why there is neither a binary nor a separate file
  std::string debug_problem;        // why a search for a separate file failed, if there is a cause

  const ElfFile* with_dwarf() const;
  /// Null for those that are missing.
  std::array<const ElfFile*, 3> with_symbols() const;
};

ModuleFiles find_module_files(const Binary& binary, const Options& options);

/// The file into which dwz moved what `owner` shares with others; nothing if `owner` needs none.
/// Throws UnusableFile if it is needed and not found.
std::optional<ElfFile> find_supplement(const ElfFile& owner, const Options& options);

}  // namespace callsift::symbolizer
