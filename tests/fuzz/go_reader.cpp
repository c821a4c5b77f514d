// Takes the fuzzer's bytes for Go's table, for the trees of inlined calls and for the code, and
// asks all that the recorder would.
#include <algorithm>
#include <array>
#include <cstring>

#include "profiler/recorder/rules/x86_64/go_function.hpp"

namespace {

using namespace callsift;
using symbolizer::Bytes;

struct Code final : unwinder::Target {
  bool read(std::uint64_t address, std::uint64_t& word) override {
    if (address >= bytes.size() + 16) return false;
    word = 0;
    const Bytes rest = bytes.subspan(std::min(address, bytes.size()));
    std::ranges::copy(rest.first(std::min(rest.size(), sizeof word)),
                      reinterpret_cast<std::byte*>(&word));
    return true;
  }
  const unwinder::CodeModule* module_at(std::uint64_t) override { return nullptr; }

  Bytes bytes;
};

void check_rules(const GoCode& code, const symbolizer::GoFunction& function) {
  std::uint64_t end = function.begin;
  for (const unwinder::RuleSpan& span : code.spans) {
    if (span.begin != end || span.end < span.begin || span.end > function.end) __builtin_trap();
    end = span.end;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t kMostFunctions = 8;
  Code code;
  code.bytes = std::as_bytes(std::span(data, size));
  const auto format = symbolizer::go_format_of(code.bytes);
  if (!format) return 0;
  symbolizer::GoTables tables(*format, {code.bytes.begin(), code.bytes.end()}, 0);
  tables.find_inline_trees(
      [&](std::uint64_t address) { return code.bytes.subspan(std::min(address, size)); },
      std::array<std::uint64_t, 1>{0});
  for (std::size_t index = 0; index < std::min(tables.size(), kMostFunctions); ++index) {
    const auto function = tables.function(index);
    if (!function) continue;
    check_rules(read_go_function(code, tables, *function, offset_of_goroutine(code, *function)),
                *function);
    for (const std::uint64_t address : {function->begin, function->begin + 5, function->end - 1}) {
      const auto holder = tables.function_at(address);
      if (holder && tables.frames_at(*holder, address).front().function != holder->name) {
        __builtin_trap();
      }
    }
  }
  return 0;
}
