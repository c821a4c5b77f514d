// Finds what a module's code calls, jumps to, or takes the address of, from its bytes alone.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_set>

#include "profiler/recorder/rules/x86_64/code.hpp"

namespace callsift::inference {

class References {
 public:
  static constexpr std::uint64_t kNearby = 64 << 10;
  static constexpr std::uint64_t kFarAway = 4 << 20;

  explicit References(Code& code) : code_(code) {}

  /// Each byte is searched once.
  void search_around(std::uint64_t address, std::uint64_t reach);

  /// By target, the end of what looks like a `call` or a `lea`.
  const std::multimap<std::uint64_t, std::uint64_t>& ends() const { return ends_; }

  /// Whether code jumps there from afar. Compilers put the cold pieces of all functions together,
  /// so behind one that ends in a call of `abort` lies another function's.
  bool is_cold_piece(std::uint64_t address);

 private:
  void search_page(std::uint64_t page);

  Code& code_;
  std::unordered_set<std::uint64_t> searched_;  // stretches of `kNearby` bytes
  std::multimap<std::uint64_t, std::uint64_t> ends_;
  std::unordered_set<std::uint64_t> far_targets_;
};

}  // namespace callsift::inference
