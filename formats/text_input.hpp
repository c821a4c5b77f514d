// What the readers of other tools' text files share: numbered lines, and a profile to fill.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/profile.hpp"

namespace callsift {

/// A file's lines without its byte-order mark, its blank lines, and the space around each line.
class TextLines {
 public:
  /// Messages call the file `name`. Both strings must outlive this.
  TextLines(std::string_view text, std::string_view name);

  std::optional<std::string_view> next();
  /// Throws std::runtime_error, naming the file and the line that `next` last gave.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  std::string_view rest_;
  std::string_view name_;
  std::string_view line_;
  std::size_t number_ = 0;
};

std::string_view trimmed(std::string_view text);

/// Of one unit of a file's costs, which may be fractions.
inline constexpr std::uint64_t kImportedWeight = 1000;

/// The most that a file's costs may add up to, so that their weights fit in 63 bits.
inline constexpr std::uint64_t kMostImportedCost = (std::uint64_t{1} << 63) / kImportedWeight;

inline Metric imported_metric(const std::string& event, const std::string& unit) {
  return {event, event, event, {unit, Dimension::count, kImportedWeight}, set_of(State::counted)};
}

/// A profile of one nameless thread, with no samples yet.
Profile imported_profile(Import import);

}  // namespace callsift
