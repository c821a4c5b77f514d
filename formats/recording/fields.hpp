// The numbers and byte strings that a recording's entries are made of, in both directions.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "formats/recording/chunks.hpp"
#include "model/profile.hpp"

namespace callsift {

/// Ends the reading of a recording; what came before stands. The text completes "because …".
struct RecordingDamage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Entry>
void append(std::vector<Entry>& table, std::type_identity_t<Entry> entry) {
  if (table.size() >= kMaxTableEntries) throw RecordingDamage("a table is longer than the limit");
  table.push_back(std::move(entry));
}

class FieldWriter {
 public:
  FieldWriter& number(std::uint64_t value) {
    protozero::add_varint_to_buffer(&bytes_, value);
    return *this;
  }
  FieldWriter& signed_number(std::int64_t value) {
    return number(protozero::encode_zigzag64(value));
  }
  /// One more than the index, which turns kNone into 0.
  FieldWriter& optional_index(std::uint32_t index) { return number(index + 1U); }
  FieldWriter& text(std::string_view value) {
    number(value.size());
    bytes_.append(value);
    return *this;
  }
  FieldWriter& texts(const std::vector<std::string>& values) {
    number(values.size());
    for (const std::string& value : values) text(value);
    return *this;
  }

  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Throws RecordingDamage for a field that is missing or out of range.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  template <typename Unsigned = std::uint64_t>
  Unsigned number() {
    const char* next = rest_.data();
    try {
      const std::uint64_t value = protozero::decode_varint(&next, rest_.data() + rest_.size());
      rest_.remove_prefix(next - rest_.data());
      if (value <= std::numeric_limits<Unsigned>::max()) return static_cast<Unsigned>(value);
    } catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    throw RecordingDamage("a number is missing or too large");
  }
  std::int64_t signed_number() { return protozero::decode_zigzag64(number()); }
  std::uint32_t index(std::size_t table_size) { return within(number(), table_size); }
  std::uint32_t optional_index(std::size_t table_size) {
    const std::uint64_t stored = number();
    return stored == 0 ? kNone : within(stored - 1, table_size);
  }
  std::string_view text() {
    const std::uint64_t size = number();
    if (size > rest_.size()) throw RecordingDamage("a field runs past its end");
    const std::string_view value = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return value;
  }
  std::vector<std::string> texts() {
    std::vector<std::string> values;
    for (std::uint64_t left = number(); left > 0; --left) values.emplace_back(text());
    return values;
  }

 private:
  static std::uint32_t within(std::uint64_t index, std::size_t table_size) {
    if (index >= table_size) throw RecordingDamage("an entry refers to one that does not exist");
    return static_cast<std::uint32_t>(index);
  }

  std::string_view rest_;
};

}  // namespace callsift
