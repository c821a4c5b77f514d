// Looks up what a loaded library exports. Unlike DynamicSection, it reads through a Target, so the
// library may be another process's, or damaged.
#pragma once

#include "unwinder/target.hpp"

namespace callsift::unwinder {

class ExportedSymbols {
 public:
  /// `begin` is where the start of the file is mapped.
  ExportedSymbols(Target& memory, std::uint64_t begin);

  /// Its runtime address, or 0.
  std::uint64_t find(const char* name) const;

 private:
  std::uint32_t half_word(std::uint64_t address) const;
  std::uint64_t address_if_named(std::uint64_t index, const char* name) const;

  Target& memory_;
  std::uint64_t bias_ = 0;
  std::uint64_t symbols_ = 0;
  std::uint64_t names_ = 0;
  std::uint64_t gnu_hash_ = 0;
  std::uint64_t old_hash_ = 0;
};

/// With its final zero.
bool holds_text(Target& memory, std::uint64_t address, const char* text);

}  // namespace callsift::unwinder
