#include "profiler/recorder/process/python/x86_64/cold_part.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "symbolizer/elf/unwind_entries.hpp"

namespace callsift {

unwinder::CodeRange cold_part_of(const Descriptor& file, unwinder::CodeRange function) try {
  // Bytes that only look like a jump seldom lead into the file, and hardly twice to one function.
  constexpr unsigned kFewestJumps = 8;
  const auto elf = symbolizer::ElfFile::borrow(file.get(), "");
  const symbolizer::UnwindEntries entries = symbolizer::read_unwind_entries(elf);
  symbolizer::Bytes code = elf.bytes_at(function.begin);
  code = code.first(std::min<std::size_t>(code.size(), function.end - function.begin));
  std::map<const symbolizer::UnwindEntries::Range*, unsigned> jumps;
  for (std::size_t at = 0; at + 6 <= code.size(); ++at) {
    // Conditional ones only, since a function may end by jumping to another.
    if (code[at] != std::byte{0x0f} || (code[at + 1] & std::byte{0xf0}) != std::byte{0x80})
      continue;
    std::int32_t distance = 0;
    std::memcpy(&distance, &code[at + 2], sizeof distance);
    const auto* entry = entries.find(function.begin + at + 6 + distance);
    if (entry != nullptr && entry->begin != function.begin) ++jumps[entry];
  }
  const auto most = std::ranges::max_element(jumps, {}, &decltype(jumps)::value_type::second);
  if (most == jumps.end() || most->second < kFewestJumps) return {};
  return {most->first->begin, most->first->end};
} catch (const symbolizer::UnusableFile&) {
  return {};
}

}  // namespace callsift
