// How a binary was built: with what symbols and debug information, and with optimisation or not.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "symbolizer/symbolizer.hpp"

namespace callsift::symbolizer {

/// For each address, whether DWARF shows that GCC or clang built it without optimisation.
std::vector<bool> unoptimised_at(const Binary& binary, std::span<const std::uint64_t> addresses,
                                 const Options& options = {});

struct BuildFacts {
  bool is_elf = false;
  bool has_symbols = false;  // like DWARF, in the file or in a debug file that was found for it
  bool has_dwarf = false;
  bool has_unwind_table = false;
  bool mostly_unoptimised = false;
};

BuildFacts build_facts(const std::string& path, const Options& options = {});

}  // namespace callsift::symbolizer
