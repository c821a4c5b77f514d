// Where the instructions lie of the code objects that have been read, so that a pointer in a
// sample's registers names a function and a line.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>

namespace callsift {

class CodePlaces {
 public:
  struct Place {
    std::uint64_t code = 0;     // its identity
    std::uint64_t address = 0;  // of an instruction, or of their end
    std::uint32_t offset = 0;   // the same, from the first

    friend bool operator==(const Place&, const Place&) = default;
  };

  /// `object` is the code's own address, or 0 if it cannot share its instructions.
  void add(std::uint64_t code, std::uint64_t object, std::uint64_t begin, std::uint64_t size,
           std::uint64_t now_ns);
  /// Functions that look alike may share their instructions. `is_held` tells which of their
  /// objects the sample points to.
  std::optional<Place> find(std::uint64_t address, std::uint64_t time_ns,
                            const std::function<bool(std::uint64_t)>& is_held) const;

 private:
  struct Code {
    std::uint64_t identity = 0;
    // Where other code has been, it counts only while it was seen.
    bool has_replaced = false;
    std::uint64_t first_ns = 0;
    std::uint64_t last_ns = 0;

    bool was_seen_round(std::uint64_t time_ns) const {
      return first_ns <= time_ns && time_ns <= last_ns;
    }
  };
  struct Instructions {
    std::uint64_t begin = 0;
    std::map<std::uint64_t, Code> by_object;
  };

  struct Freed {
    Code code;
    std::uint64_t object = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t replaced_ns = 0;
  };

  void replace(const Freed& old, std::uint64_t successor);

  std::map<std::uint64_t, Instructions> by_end_;  // they do not overlap
  std::deque<Freed> freed_;                       // lately; samples are woven after a delay
  // Before 3.12, code that is made again at one address has the same identity. So it may have been
  // gone between any two readings, if other code was once seen there briefly.
  std::map<std::uint64_t, std::uint64_t> came_back_ns_;  // by identity
};

}  // namespace callsift
