// A module's DWARF, opened: finds the compilation unit of an address, and reads no other.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "symbolizer/dwarf/unit.hpp"
#include "symbolizer/options.hpp"

namespace callsift::symbolizer {

class DebugInfo {
 public:
  /// `file` must outlive it. Throws std::runtime_error if its DWARF cannot be read at all.
  DebugInfo(const ElfFile& file, const Options& options);

  /// Null if no unit covers the address.
  Unit* unit_at(std::uint64_t address);
  /// Gives `visit` the root entry of each unit, code or not, until it returns false.
  void visit_units(const std::function<bool(Entry)>& visit);
  /// Why a part that was needed went unread; empty if none did.
  const std::string& problem() const { return problem_; }

 private:
  struct Reader {
    explicit Reader(const ElfFile& file);
    std::optional<ElfFile> unpacked;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, dwarf_end};
  };

  void index_units();
  Entry entries_of(Entry unit);

  const ElfFile& file_;
  std::optional<ElfFile> supplement_file_;
  std::optional<Reader> supplement_;
  Reader reader_;
  RangeIndex<Entry> unit_ranges_;
  std::unordered_map<const void*, Unit> units_;
  std::string problem_;
};

}  // namespace callsift::symbolizer
