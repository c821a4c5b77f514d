#include "symbolizer/go/table_search.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "symbolizer/x86_64/relocations.hpp"

namespace callsift::symbolizer {
namespace {

/// The start of the runtime's `moduledata`. It has the table's address, and then a pointer, a size
/// and a capacity for each of the table's parts. Before 1.16 the first part is the whole.
using Description = std::array<std::uint64_t, 48>;

// Rules out nearly all other data, without a look at the pages to which it points.
bool may_be_description(const std::byte* place) {
  constexpr std::uint64_t kLargestHeader = 256;
  std::array<std::uint64_t, 4> words{};
  std::memcpy(words.data(), place, sizeof words);
  return (words[1] - words[0] - 1 < kLargestHeader && words[2] == words[3]) ||
         (words[1] == words[2] && words[3] == words[0] + 16);
}

std::optional<GoTables> tables_described(const ElfFile& file, const Description& words,
                                         bool with_inline_trees) {
  const Bytes rest = file.bytes_at(words[0]);
  const std::optional<GoFormat> format = go_format_of(rest);
  if (!format) return std::nullopt;
  const bool is_oldest = format == GoFormat::go_1_2;
  const std::uint64_t size = is_oldest ? words[1] : words[13] + words[14] - words[0];
  if (size > rest.size()) return std::nullopt;
  GoTables tables(*format, relocated(file, words[0], rest.first(size)), words[is_oldest ? 12 : 22]);
  if (tables.size() == 0 || tables.size() + 1 != words[is_oldest ? 4 : 17]) return std::nullopt;

  // Go 1.13 brought that section, and the trees' present numbering.
  if (with_inline_trees && (!is_oldest || file.section(".go.buildinfo") != nullptr)) {
    tables.find_inline_trees([&file](std::uint64_t address) { return file.bytes_at(address); },
                             std::span(words).subspan(format == GoFormat::go_1_20 ? 40 : 38));
  }
  return tables;
}

}  // namespace

bool has_go_code(const ElfFile& file) {
  return std::ranges::any_of(std::array{".noptrdata", ".gopclntab", ".go.buildinfo"},
                             [&](const char* name) { return file.section(name) != nullptr; });
}

std::optional<GoTables> find_go_tables(const ElfFile& file, bool with_inline_trees) {
  int tries = 16;  // each may copy much of the file
  // The first is from 1.26.
  for (const char* name : {".go.module", ".noptrdata", ".data"}) {
    const Section* section = has_go_code(file) ? file.section(name) : nullptr;
    if (section == nullptr) continue;
    std::vector<std::byte> data = relocated(file, section->header.sh_addr, section->bytes);
    data.resize(data.size() + sizeof(Description));
    for (std::size_t offset = 0; offset < section->bytes.size() && tries > 0; offset += 8) {
      if (!may_be_description(&data[offset])) continue;
      Description words{};
      std::memcpy(words.data(), &data[offset], sizeof words);
      if (!go_format_of(file.bytes_at(words[0]))) continue;
      if (auto tables = tables_described(file, words, with_inline_trees)) return tables;
      --tries;
    }
  }
  return std::nullopt;
}

}  // namespace callsift::symbolizer
