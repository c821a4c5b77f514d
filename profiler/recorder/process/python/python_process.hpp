// What is known of the Python in one process: which modules hold an interpreter, and the names and
// lines of its code objects. It does not know who read them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "cpython/runtime.hpp"
#include "cpython/weaving.hpp"
#include "profiler/recorder/process/address_space.hpp"

namespace callsift {

struct PythonCode {
  std::string name;  // in UTF-8
  std::string file;
  std::string line_table;
  std::uint32_t first_line = 0;
  unsigned minor = 0;  // of its interpreter's version

  bool operator<(const PythonCode& other) const {
    return std::tie(first_line, name, file, line_table, minor) <
           std::tie(other.first_line, other.name, other.file, other.line_table, other.minor);
  }
};

class PythonProcess {
 public:
  PythonProcess(Sink& sink, AddressSpace& space) : sink_(sink), space_(space) {}

  /// Before any frame in the module is entered in the recording.
  void add_runtime(MappedModule& module, const cpython::Runtime& runtime);
  /// Likewise, but looks for one in the module's file. `module` may be null.
  void search(MappedModule* module) {
    if (module != nullptr && !std::exchange(module->is_searched_for_python, true))
      search_file(*module);
  }
  /// The readable one that a search has found, or null.
  const cpython::Runtime* found() const { return found_ ? &*found_ : nullptr; }
  bool has_runtime() const { return !runtimes_.empty(); }
  /// `module` may be null. The first frame in a build that cannot be read brings a note.
  cpython::Native classify(unwinder::Frame frame, const MappedModule* module);

  bool has_code(std::uint64_t identity) const { return by_identity_.contains(identity); }
  void add_code(std::uint64_t identity, PythonCode code);
  /// For a function's frame whose word is such an identity. kNone if there is no such code.
  LocationId location(const cpython::Frame& frame);

 private:
  struct Known {
    cpython::Runtime runtime;
    bool is_noted = false;
  };
  using Codes = std::map<PythonCode, std::unordered_map<std::uint32_t, LocationId>>;  // by offset

  void search_file(MappedModule& module);
  void note_if_changed(const std::string& file);

  Sink& sink_;
  AddressSpace& space_;
  std::optional<cpython::Runtime> found_;
  std::map<const MappedModule*, Known> runtimes_;
  Codes codes_;
  std::set<std::string> files_;
  std::unordered_map<std::uint64_t, Codes::iterator> by_identity_;
};

}  // namespace callsift
