// One row of a function's unwind table, as libunwind finds it, and its reduction to a Rule.
#pragma once

#include <array>
#include <cstddef>

#include "unwinder/x86_64/libunwind_api.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// Its layout is private to libunwind and changes with its version, so only libunwind reads it.
class Row {
 public:
  /// Finds the row for `frame`, in the module and with the registers of `visit`.
  Row(Visit& visit, Frame frame);

  /// The addresses that it covers.
  CodeRange range() const { return range_; }

  /// `missing` or `broken` if there is no row. Leaves made-up registers in the visit.
  Rule compact();

  /// Moves `registers`, which are those of the visit, to the caller. Returns 1 if it did, 0 at the
  /// root, and less if it cannot.
  int apply(Registers& registers);

 private:
  static int keep_if_matching(void* self, void* row, std::size_t size, unw_word_t begin,
                              unw_word_t end);

  Visit& visit_;
  std::uint64_t address_;
  CodeRange range_;
  int status_;
  bool is_found_ = false;
  unw_cursor_t cursor_;
  alignas(8) std::array<std::byte, 1024> bytes_;
};

}  // namespace callsift::unwinder
