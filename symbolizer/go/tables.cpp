#include "symbolizer/go/tables.hpp"

#include <algorithm>
#include <cstring>

namespace callsift::symbolizer {
namespace {

// A function's fields, in bytes after its address.
enum : std::uint64_t {
  kName = 0,
  kHeights = 12,
  kFiles = 16,
  kLines = 20,
  kValueTableCount = 24,
  kUnit = 28,       // from 1.16
  kFirstLine = 32,  // from 1.20
};

/// 0 beyond the end.
template <class Value>
Value read_at(Bytes bytes, std::uint64_t offset) {
  Value value = 0;
  if (offset < bytes.size() && bytes.size() - offset >= sizeof value) {
    std::memcpy(&value, &bytes[offset], sizeof value);
  }
  return value;
}

std::uint32_t take_varint(Bytes bytes, std::uint64_t& offset) {
  std::uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const std::uint32_t byte = read_at<std::uint8_t>(bytes, offset++);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::uint32_t as_line(std::int64_t value) {
  return value > 0 && value <= INT32_MAX ? static_cast<std::uint32_t>(value) : 0;
}

}  // namespace

std::optional<GoFormat> go_format_of(Bytes table) {
  // Two zeros, the unit in which code is measured, and the size of a pointer.
  if (read_at<std::uint32_t>(table, 4) != 0x08010000) return std::nullopt;
  switch (read_at<std::uint32_t>(table, 0)) {
    case 0xfffffffb:
      return GoFormat::go_1_2;
    case 0xfffffffa:
      return GoFormat::go_1_16;
    case 0xfffffff0:
      return GoFormat::go_1_18;
    case 0xfffffff1:
      return GoFormat::go_1_20;
    default:
      return std::nullopt;
  }
}

GoTables::GoTables(GoFormat format, std::vector<std::byte> table, std::uint64_t text)
    : format_(format), table_(std::move(table)), text_(text) {
  const auto count = std::min<std::uint64_t>(read_at<std::uint64_t>(table_, 8), table_.size());
  if (format == GoFormat::go_1_2) {
    index_ = 16;
    units_ = number_at(index_ + 16 * count + 8);  // one list of files serves all units
  } else {
    std::uint64_t offset = format == GoFormat::go_1_16 ? 24 : 32;
    for (std::uint64_t* part : {&names_, &units_, &files_, &values_, &functions_}) {
      *part = std::min<std::uint64_t>(read_at<std::uint64_t>(table_, offset), table_.size());
      offset += 8;
    }
    index_ = functions_;
  }
  if (index_ + (2 * count + 1) * size_of_address() <= table_.size()) count_ = count;
}

std::uint32_t GoTables::number_at(std::uint64_t offset) const {
  return read_at<std::uint32_t>(table_, offset);
}

std::uint32_t GoTables::field(const GoFunction& function, std::uint64_t offset) const {
  return number_at(function.fields + offset);
}

std::string_view GoTables::text_at(std::uint64_t offset) const {
  constexpr std::size_t kLongest = 1 << 16;
  if (offset >= table_.size()) return {};
  const auto* text = reinterpret_cast<const char*>(&table_[offset]);
  const std::size_t room = std::min(table_.size() - offset, kLongest);
  const std::size_t size = strnlen(text, room);
  return {text, size < room ? size : 0};
}

std::string_view GoTables::name_at(std::uint32_t offset) const {
  // From 1.16 the names lie end to end, so a wrong offset mostly shows.
  if (format_ != GoFormat::go_1_2 &&
      (names_ + offset >= units_ || (offset != 0 && table_[names_ + offset - 1] != std::byte{0}))) {
    return {};
  }
  return text_at(names_ + offset);
}

std::uint64_t GoTables::address_at(std::uint64_t offset) const {
  return size_of_address() == 4 ? text_ + number_at(offset)
                                : read_at<std::uint64_t>(table_, offset);
}

std::uint64_t GoTables::size_of_fields() const {
  return format_ == GoFormat::go_1_2 ? 32 : format_ == GoFormat::go_1_20 ? 40 : 36;
}

std::uint64_t GoTables::entry_of(std::size_t index) const {
  return address_at(index_ + 2 * index * size_of_address());
}

std::optional<GoFunction> GoTables::function(std::size_t index) const {
  constexpr std::uint64_t kLargestFunction = 1 << 28;
  const std::uint64_t place = functions_ + number_at(index_ + (2 * index + 1) * size_of_address());
  GoFunction found{entry_of(index), entry_of(index + 1), {}, place + size_of_address()};
  found.name = name_at(field(found, kName));
  // The linker lists C's functions too when it links them itself, but knows nothing of them.
  if (address_at(place) != found.begin || found.end <= found.begin ||
      found.end - found.begin > kLargestFunction || found.name.empty() ||
      field(found, kHeights) == 0) {
    return std::nullopt;
  }
  return found;
}

std::optional<GoFunction> GoTables::function_at(std::uint64_t address) const {
  if (count_ == 0) return std::nullopt;
  std::size_t low = 0;
  for (std::size_t high = count_; high - low > 1;) {
    const std::size_t middle = low + (high - low) / 2;
    (entry_of(middle) <= address ? low : high) = middle;
  }
  const std::optional<GoFunction> found = function(low);
  return found && address >= found->begin && address < found->end ? found : std::nullopt;
}

// Pairs of a change in the value and a length. It stops at the stretch that holds `last`.
std::vector<GoStretch> GoTables::stretches(const GoFunction& function, std::uint32_t offset,
                                           std::uint64_t last) const {
  std::vector<GoStretch> found;
  std::uint64_t end = function.begin;
  std::uint32_t value = UINT32_MAX;
  for (std::uint64_t next = values_ + offset; offset != 0 && end <= last;) {
    const std::uint32_t change = take_varint(table_, next);
    if (change == 0 && !found.empty()) break;
    value += (change >> 1) ^ (0 - (change & 1));
    end += take_varint(table_, next);
    if (end > function.end) return {};
    found.push_back({end, static_cast<std::int32_t>(value)});
  }
  return found;
}

std::int32_t GoTables::value_at(const GoFunction& function, std::uint32_t offset,
                                std::uint64_t address) const {
  const std::vector<GoStretch> found = stretches(function, offset, address);
  return !found.empty() && address < found.back().end ? found.back().value : -1;
}

std::vector<GoStretch> GoTables::stack_heights(const GoFunction& function) const {
  return stretches(function, field(function, kHeights));
}

GoFrame GoTables::position_at(const GoFunction& function, std::uint64_t address) const {
  const std::int32_t file = value_at(function, field(function, kFiles), address);
  if (file < 0) return {};
  const std::uint64_t unit = format_ == GoFormat::go_1_2 ? 0 : field(function, kUnit);
  return {.file = text_at(files_ + number_at(units_ + 4 * (unit + file))),
          .line = as_line(value_at(function, field(function, kLines), address))};
}

std::uint32_t GoTables::inline_indices(const GoFunction& function) const {
  constexpr std::uint64_t kWhich = 2;
  return memory_ && field(function, kValueTableCount) > kWhich
             ? field(function, size_of_fields() + 4 * kWhich)
             : 0;
}

std::optional<GoTables::InlinedCall> GoTables::inlined_call(const GoFunction& function,
                                                            std::int32_t index) const {
  // After the fields come the tables of values, and then the places of the function's data.
  const std::uint64_t which = format_ == GoFormat::go_1_2 ? 4 : 3;
  if (field(function, size_of_fields() - 4) >> 24 <= which) return std::nullopt;
  const std::uint64_t data =
      function.fields + size_of_fields() + std::uint64_t{4} * field(function, kValueTableCount);
  const std::uint64_t tree = size_of_address() == 4
                                 ? trees_base_ + number_at(data + 4 * which)
                                 : read_at<std::uint64_t>(table_, (data + 7) / 8 * 8 + 8 * which);
  const bool is_short = format_ == GoFormat::go_1_20;
  const std::uint64_t size = is_short ? 16 : 20;
  const Bytes call = memory_(tree + size * index);
  if (call.size() < size) return std::nullopt;
  const std::uint64_t name = is_short ? 4 : 12;
  const InlinedCall found{name_at(read_at<std::uint32_t>(call, name)),
                          is_short ? as_line(read_at<std::int32_t>(call, 12)) : 0,
                          function.begin + read_at<std::uint32_t>(call, name + 4)};
  // A caller comes before its callees, which also keeps a damaged tree from going round.
  const bool is_sound = !found.function.empty() && found.site < function.end &&
                        value_at(function, inline_indices(function), found.site) < index;
  return is_sound ? std::optional(found) : std::nullopt;
}

bool GoTables::inline_trees_make_sense() const {
  constexpr int kTrials = 64;
  int tried = 0;
  int sound = 0;
  for (std::size_t index = 0; index < count_ && tried < kTrials; ++index) {
    const std::optional<GoFunction> one = function(index);
    if (!one || inline_indices(*one) == 0) continue;
    ++tried;
    // Zeros would pass for a call of the first function, at the entry.
    const std::optional<InlinedCall> call = inlined_call(*one, 0);
    sound += call && call->function != name_at(0) ? 1 : 0;
  }
  return sound * 4 >= tried * 3;
}

void GoTables::find_inline_trees(Memory memory, std::span<const std::uint64_t> possible_bases) {
  memory_ = std::move(memory);
  for (const std::uint64_t base : possible_bases) {
    trees_base_ = base;
    if (inline_trees_make_sense()) return;
  }
  memory_ = nullptr;
}

std::vector<GoFrame> GoTables::frames_at(const GoFunction& function, std::uint64_t address) const {
  constexpr std::size_t kDeepest = 256;
  std::vector<GoFrame> frames;
  for (std::int32_t index = 0;
       (index = value_at(function, inline_indices(function), address)) >= 0;) {
    const std::optional<InlinedCall> call = inlined_call(function, index);
    if (!call || frames.size() == kDeepest) return {{function.name}};
    GoFrame& frame = frames.emplace_back(position_at(function, address));
    frame.function = call->function;
    frame.first_line = call->first_line;
    address = call->site;
  }
  GoFrame& outermost = frames.emplace_back(position_at(function, address));
  outermost.function = function.name;
  outermost.first_line = format_ == GoFormat::go_1_20 ? as_line(field(function, kFirstLine))
                                                      : position_at(function, function.begin).line;
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace callsift::symbolizer
