// Fetches debug files from the servers in DEBUGINFOD_URLS: the symbolizer's one use of the network.
#pragma once

#include <string>

namespace callsift::symbolizer {

/// The path of the file in the client's cache, or empty if no server has it.
/// Throws std::runtime_error if no server can be asked.
std::string fetch_debug_file(const std::string& build_id);

}  // namespace callsift::symbolizer
