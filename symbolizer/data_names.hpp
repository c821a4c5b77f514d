// Turns addresses of static data in one ELF file into variables and their members.
#pragma once

#include "symbolizer/symbolizer.hpp"

namespace callsift::symbolizer {

struct NamedData {
  std::string variable;  // empty if the address lies in none
  std::string member;    // "[2].hits"; where types do not reach, an offset such as "+0x28"
};

/// One answer for each address. Takes its input, and fails, as `symbolize` does.
std::vector<NamedData> name_data(const Binary& binary, std::span<const std::uint64_t> addresses,
                                 const Options& options = {});

}  // namespace callsift::symbolizer
