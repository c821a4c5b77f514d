// Reads the table that Go's runtime has of its own functions, "pclntab", as Go 1.2 and later write
// it. Any byte of it may be wrong, so an answer may be lacking.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "symbolizer/elf/elf_file.hpp"

namespace callsift::symbolizer {

/// By the first release that wrote it.
enum class GoFormat : std::uint8_t { go_1_2, go_1_16, go_1_18, go_1_20 };

/// That of the table with which the bytes begin.
std::optional<GoFormat> go_format_of(Bytes table);

struct GoFunction {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  // with the padding
  std::string_view name;
  std::uint64_t fields = 0;  // where in the table the rest is
};

/// A value that holds from the end of the stretch before, or else from the function's entry.
struct GoStretch {
  std::uint64_t end = 0;
  std::int32_t value = 0;
};

struct GoFrame {
  std::string_view function;
  std::string_view file;         // empty if unknown
  std::uint32_t line = 0;        // 0 if unknown
  std::uint32_t first_line = 0;  // of the function; likewise
};

class GoTables {
 public:
  /// From an ELF address, to the end of what is there.
  using Memory = std::function<Bytes(std::uint64_t)>;

  /// `table` has been relocated. `text` is the address of Go's first function.
  GoTables(GoFormat format, std::vector<std::byte> table, std::uint64_t text);

  std::size_t size() const { return count_; }
  /// In the order of their addresses.
  std::optional<GoFunction> function(std::size_t index) const;
  std::optional<GoFunction> function_at(std::uint64_t address) const;
  /// How far the stack pointer lies below the return address.
  std::vector<GoStretch> stack_heights(const GoFunction& function) const;

  /// The trees of inlined calls lie outside the table. From 1.18 they are counted from an address
  /// whose own place has moved between releases, so this takes the first that makes sense.
  void find_inline_trees(Memory memory, std::span<const std::uint64_t> possible_bases);
  /// The function, and then those that are inlined at the address.
  std::vector<GoFrame> frames_at(const GoFunction& function, std::uint64_t address) const;

 private:
  struct InlinedCall {
    std::string_view function;
    std::uint32_t first_line = 0;
    std::uint64_t site = 0;  // an address that has the position of the call
  };

  std::uint32_t number_at(std::uint64_t offset) const;
  std::uint32_t field(const GoFunction& function, std::uint64_t offset) const;
  std::string_view text_at(std::uint64_t offset) const;
  std::string_view name_at(std::uint32_t offset) const;
  std::uint64_t address_at(std::uint64_t offset) const;
  std::uint64_t size_of_address() const { return format_ >= GoFormat::go_1_18 ? 4 : 8; }
  std::uint64_t size_of_fields() const;
  std::uint64_t entry_of(std::size_t index) const;

  std::vector<GoStretch> stretches(const GoFunction& function, std::uint32_t offset,
                                   std::uint64_t last = UINT64_MAX) const;
  std::int32_t value_at(const GoFunction& function, std::uint32_t offset,
                        std::uint64_t address) const;
  GoFrame position_at(const GoFunction& function, std::uint64_t address) const;
  std::uint32_t inline_indices(const GoFunction& function) const;
  std::optional<InlinedCall> inlined_call(const GoFunction& function, std::int32_t index) const;
  bool inline_trees_make_sense() const;

  GoFormat format_;
  std::vector<std::byte> table_;
  std::uint64_t text_;
  std::size_t count_ = 0;
  // Where the table's parts begin.
  std::uint64_t names_ = 0;
  std::uint64_t units_ = 0;
  std::uint64_t files_ = 0;
  std::uint64_t values_ = 0;
  std::uint64_t functions_ = 0;
  std::uint64_t index_ = 0;

  Memory memory_;  // empty without inline trees
  std::uint64_t trees_base_ = 0;
};

}  // namespace callsift::symbolizer
