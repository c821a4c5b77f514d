// Turns addresses in one ELF file into functions, files, lines, inlined frames and variables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "symbolizer/options.hpp"

namespace callsift::symbolizer {

/// The file that was mapped. A file found now is used only if it is provably the same.
struct Binary {
  std::string path;
  std::string build_id;         // lower-case hexadecimal; empty if it has none
  std::uint64_t file_size = 0;  // with `modified_ns`, stands in for a build ID; 0 if unknown
  std::int64_t modified_ns = 0;
  std::span<const std::byte> image;  // its bytes, if it is not on disk
  int descriptor = -1;               // tried before the path; neither closed nor moved
};

struct Position {
  std::uint32_t file = 0;  // index into Names::files; 0, the empty name, is unknown
  std::uint32_t line = 0;  // 0 is unknown
};

/// Where a name came from.
enum class Evidence : std::uint8_t { none, symbol, debug_info };

struct Function {
  std::string name;  // never empty
  Position definition;
  Evidence evidence = Evidence::none;
};

struct Frame {
  std::uint32_t function = 0;  // index into Names::functions
  Position position;
};

struct Names {
  std::vector<std::string> files{""};
  std::vector<Function> functions;
  /// For each code address, the function that holds it and then those inlined there. Never empty.
  std::vector<std::vector<Frame>> frames;
  /// For each data address, `variable` or `variable+0x28`; empty if it lies in none.
  std::vector<std::string> variables;
  /// Why there was no file to read, as in "has changed since the run"; empty if there was one.
  std::string file_problem;
  /// Why debug information that exists went unread, and what would mend that.
  std::string debug_problem;
  bool has_go_code = false;
  bool has_go_tables = false;  // that could be read
};

/// Addresses are the ELF file's own. A file that is missing, changed or corrupt is reported in the
/// result, not thrown. Calls share no state, so they may run in parallel.
Names symbolize(const Binary& binary, std::span<const std::uint64_t> code,
                std::span<const std::uint64_t> data = {}, const Options& options = {});

/// The same in two steps. The first finds and unpacks the files, which is most of the work for a
/// few addresses, and can be done before those are known.
class OpenedBinary {
 public:
  OpenedBinary(Binary binary, Options options);
  ~OpenedBinary();

  /// Only once.
  Names symbolize(std::span<const std::uint64_t> code, std::span<const std::uint64_t> data);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct NamedData {
  std::string variable;  // empty if the address lies in none
  std::string member;    // "[2].hits"; where types do not reach, an offset such as "+0x28"
};

/// One answer for each address. Takes its input, and fails, as `symbolize` does.
std::vector<NamedData> name_data(const Binary& binary, std::span<const std::uint64_t> addresses,
                                 const Options& options = {});

}  // namespace callsift::symbolizer
