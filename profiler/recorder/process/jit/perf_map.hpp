// Reads the text of a perf-PID.map file, a line of "START SIZE NAME" for each function, and finds
// the one line that can be believed about an address.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace callsift {

struct PerfMapLine {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string name;
  std::uint64_t offset = 0;  // of the line in its file
};

/// What is known of the code that was sampled at one address.
struct CodeSighting {
  std::uint64_t address = 0;
  std::uint64_t first_file_size = 0;  // of the map, when the address was first and last sampled
  std::uint64_t last_file_size = 0;
  bool was_replaced = false;  // other code has since been seen there
};

class PerfMap {
 public:
  /// Reads `text` from `start` on. A last line without its line break may be cut, and is left out.
  explicit PerfMap(std::string_view text, std::size_t start = 0);

  bool empty() const { return lines_.empty(); }
  std::size_t bad_lines() const { return bad_lines_; }
  /// Counting from 1.
  std::size_t first_bad_line() const { return first_bad_line_; }

  /// Null if no line covers the address, or if the code that ran there may have been another's.
  const PerfMapLine* find(const CodeSighting& sighting) const;

 private:
  std::vector<PerfMapLine> lines_;    // by address
  std::vector<std::uint64_t> reach_;  // the furthest end among the lines up to each
  std::size_t bad_lines_ = 0;
  std::size_t first_bad_line_ = 0;
};

}  // namespace callsift
