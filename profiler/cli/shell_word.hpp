// A file's name as it must be typed in a command that we suggest.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "model/text/printable.hpp"

namespace callsift {

inline std::string shell_word(std::string path) {
  if (path.starts_with('-')) path.insert(0, "./");
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./+,:@%").find(letter) != std::string::npos;
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  const bool needs_escapes = printable(path) != path;
  std::string word = needs_escapes ? "$'" : "'";
  for (const unsigned char letter : path) {
    if (needs_escapes && !is_plain(letter)) {
      word += fmt::format("\\x{:02x}", letter);
    } else {
      word += letter == '\'' ? "'\\''" : std::string(1, static_cast<char>(letter));
    }
  }
  return word + "'";
}

}  // namespace callsift
