// Tells the words that a frame is about to use from those that are left over in its registers and
// slots, by reading the instructions that come next.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "unwinder/frame.hpp"
#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"

namespace callsift {

struct LiveWord {
  std::uint64_t value = 0;
  std::optional<std::uint8_t> in_register;
};

class LiveWords {
 public:
  /// A register, or a slot at some distance from one.
  struct Holder {
    std::uint8_t number = 0;
    std::optional<std::int64_t> distance;

    friend bool operator==(const Holder&, const Holder&) = default;
  };

  /// Those that are read before they are written, up to a return or an indirect jump; the soonest
  /// first. The frame's slots end at `end`.
  std::vector<LiveWord> of(unwinder::Target& process, unwinder::Frame frame,
                           const unwinder::Registers& registers, std::uint64_t end);

 private:
  std::unordered_map<std::uint64_t, std::vector<Holder>> holders_;  // by frame
};

}  // namespace callsift
