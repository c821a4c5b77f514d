// Quantities as people type and read them. One table of units serves both.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace callsift {

/// Measured in ones, nanoseconds, bytes, hertz and percent.
enum class Dimension : std::uint8_t { count, time, size, rate, share };

/// A number and perhaps a unit, in either case: "1.5s", "200 ms", "64k". A bare time is in seconds.
std::optional<double> parse_quantity(Dimension dimension, std::string_view text);

std::string time_text(std::uint64_t microseconds);  // of samples: "1.25 s", "4.0 ms", "12 us"
std::string seconds_text(double seconds);  // of runs, to four digits: "1.253 s", "12.40 ms"
std::string nanoseconds_text(double ns);   // of passes, likewise: "12.5 ns", "1.253 us"
/// In the unit and the digits that suit `whole_s`, so that the parts can be added up by eye.
std::string part_of_seconds_text(double seconds, double whole_s);
std::string size_text(double bytes);                              // "512 B", "1.5 KiB"
std::string memory_text(double bytes);                            // "0.7 MiB", "1.25 GiB"
std::string count_text(std::uint64_t count);                      // "12,345"
std::string events_text(double count);                            // "12,345", "1.234 M"
std::string share_text(std::uint64_t part, std::uint64_t whole);  // "12.5%"

/// "1 sample", "2 samples", "2 processes".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace callsift
