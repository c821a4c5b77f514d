// Says how to get the symbols of a stripped binary, in the terms of this machine's distribution.
#pragma once

#include <filesystem>
#include <string>

namespace callsift {

std::string how_to_get_symbols(const std::string& module_path,
                               const std::filesystem::path& root = "/");

}  // namespace callsift
