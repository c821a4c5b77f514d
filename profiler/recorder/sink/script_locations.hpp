// Enters each script, and each line of its functions, in the recording once, whichever processes
// ran it.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

class ScriptLocations {
 public:
  explicit ScriptLocations(Journal& journal) : journal_(journal) {}

  LocationId location(const std::string& path, const std::string& function,
                      std::uint32_t first_line, std::uint32_t line);

 private:
  Journal& journal_;
  std::map<std::string, ModuleId> modules_;
  std::map<std::tuple<ModuleId, std::uint32_t, std::uint32_t, std::string>, LocationId> locations_;
};

}  // namespace callsift
