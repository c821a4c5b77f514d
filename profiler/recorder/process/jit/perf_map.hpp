// Reads the text of a perf-PID.map file, a line of "START SIZE NAME" for each function, and finds
// the one line that can be believed about an address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/notes/note.hpp"
#include "profiler/os/descriptor.hpp"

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

/// Finds a process's /tmp/perf-PID.map, and reads only what that very process can have written.
/// Anyone can create a file of that name, and nobody removes one.
class PerfMapFile {
 public:
  /// Before the program has run any code of its own, so that whatever the file holds is stale.
  PerfMapFile(pid_t pid, pid_t own_pid);

  /// For a process that was already running: what the file holds is its own, unless that is older.
  void trust_earlier_lines();
  /// For one that we came to a moment after its start: the same, if it was written since then.
  void trust_lines_since(std::uint64_t start_ns);
  /// Holds on to the process's own /tmp, which in a container goes with it.
  void keep_folder();
  /// 0 if there is no file.
  std::uint64_t size() const;
  /// As the process knows it.
  std::string path() const { return "/tmp/" + name_; }

  struct Reading {
    PerfMap map{""};
    std::optional<Note> refusal;  // a clause
  };
  Reading read() const;

 private:
  std::string place() const;
  /// Returns why the file cannot be believed, or nothing. A missing file is an empty one.
  std::optional<Note> read_text(std::string& text) const;

  pid_t pid_;
  std::string name_;
  std::string folder_;
  Descriptor kept_folder_;
  std::vector<uid_t> owners_;
  std::size_t stale_size_ = 0;
  std::size_t stale_hash_ = 0;
  bool stale_was_refused_ = false;
};

}  // namespace callsift
