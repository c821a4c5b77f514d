// Where the symbolizer may look for debug files, and how it spells the paths of sources.
#pragma once

#include <string>
#include <vector>

namespace callsift::symbolizer {

/// Sources that were under `from` when the binary was built are now under `to`.
struct SourceMapping {
  std::string from;
  std::string to;
};

/// The path as the first mapping that matches spells it.
std::string mapped_source(const std::string& path, const std::vector<SourceMapping>& map);

struct Options {
  std::vector<std::string> debug_folders;              // searched first
  std::string system_debug_folder = "/usr/lib/debug";  // empty for none
  std::vector<SourceMapping> source_map;               // the first that matches applies
  bool debuginfod = false;                             // ask the servers in DEBUGINFOD_URLS
};

}  // namespace callsift::symbolizer
