// Turns DWARF's file numbers and line tables into positions in files with whole, tidy paths.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "symbolizer/dwarf/unit.hpp"
#include "symbolizer/symbolizer.hpp"

namespace callsift::symbolizer {

class SourcePaths {
 public:
  /// Appends each path to `files`, once.
  SourcePaths(std::vector<std::string>& files, const std::vector<SourceMapping>& map)
      : files_(files), map_(map) {}

  Position of_address(const Unit& unit, std::uint64_t address);
  Position of_definition(const Unit& unit, Entry function);
  Position of_call(const Unit& unit, Entry inlined_call);
  /// For a path from elsewhere than DWARF.
  std::uint32_t of_path(std::string_view path);

 private:
  std::uint32_t numbered_file(const Unit& unit, Entry entry, unsigned attribute_name);
  std::uint32_t intern(const char* path, Entry line_table_owner);

  std::vector<std::string>& files_;
  const std::vector<SourceMapping>& map_;
  std::unordered_map<const char*, std::uint32_t> by_pointer_;  // libdw keeps its strings
  std::unordered_map<std::string, std::uint32_t> by_path_;
};

}  // namespace callsift::symbolizer
