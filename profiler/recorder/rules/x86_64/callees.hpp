// Says whether a call comes back. What lies behind one that does not belongs to another path, or to
// another function.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "profiler/recorder/rules/x86_64/code.hpp"

namespace callsift::inference {

enum class Returns : std::uint8_t {
  surely,  // as the helpers of assembly do, which are called with the stack at any alignment
  perhaps,
  never,
};

class Callees {
 public:
  explicit Callees(Code& code) : code_(code) {}

  /// Of the call that ends at `next`.
  Returns returns(const Step& call, std::uint64_t next, int depth = 0);

 private:
  Returns search(std::uint64_t function, int depth);
  bool is_dead_end(std::uint64_t address) const;

  Code& code_;
  std::unordered_map<std::uint64_t, Returns> known_;
};

}  // namespace callsift::inference
