// Runs instructions on symbols instead of values, to follow a frame through registers and memory.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/recorder/rules/x86_64/code.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::inference {

/// A symbol plus an offset.
struct Value {
  enum Base : std::uint64_t {
    kUnknown,
    kZero,
    kReturnAddress,
    kFirst,                     // plus a register's number: what it held where the run began
    kMade = 1ULL << 60,         // plus an address: the rsp that `and` or the like made there
    kJoined = 1ULL << 61,       // plus an address: the rsp of paths that met there, and differed
    kFoundInSlot = 1ULL << 62,  // plus a number: a word that was in memory where the run began
  };

  std::uint64_t base = kUnknown;
  std::int64_t offset = 0;

  static Value first(unsigned number) { return {kFirst + number}; }
  bool is_known() const { return base != kUnknown; }
  bool is_near(Value other) const { return base != kUnknown && base == other.base; }
  Value plus(std::int64_t bytes) const { return is_known() ? Value{base, offset + bytes} : *this; }
  friend bool operator==(const Value&, const Value&) = default;
};

/// What the caller gets back.
struct Caller {
  Value rsp = Value::first(unwinder::kRsp).plus(8);
  Value rbp = Value::first(unwinder::kRbp);
  Value rbx = Value::first(unwinder::kRbx);
  /// Those of `kKeptRegisters` that hold the caller's values where the run begins.
  std::uint16_t in_place = kKeptRegisters;
};

class StackState {
 public:
  /// Where each word of `kFoundInSlot` was found.
  using Origins = std::vector<Value>;

  /// Leaves calls, jumps and `ret` to its user. With `origins`, unknown words become symbols.
  void run(const Step& step, std::uint64_t address, Origins* origins = nullptr);
  /// Forgets what a call may change. Assembly knows which registers its own helpers leave alone.
  void call(const Caller& caller, bool may_be_helper);
  /// Keeps what the two have in common. True if that is a change.
  bool meet(const StackState& other, std::uint64_t address);

  Value load(Value address) const;
  void store(Value address, Value value, std::int64_t size = 8);
  /// Unknown if no slot holds it.
  Value place_of(Value value) const;
  Value rsp() const { return registers[unwinder::kRsp]; }

  /// `missing` if the return address is out of reach.
  unwinder::Rule rule_for(const Caller& caller, bool prefers_rbp = false) const;

  friend bool operator==(const StackState&, const StackState&) = default;

  Value registers[kGeneralRegisters + 1];  // the last stays unknown

 private:
  struct Slot {
    Value address;
    Value value;
    friend bool operator==(const Slot&, const Slot&) = default;
  };

  void assign(unsigned number, Value value, std::uint64_t address);
  void forget(std::uint64_t base, std::int64_t begin, std::int64_t end);
  unwinder::Rule rule_for_cfa(Value cfa, bool prefers_rbp) const;
  std::int8_t slot_for(unsigned number, Value value, Value cfa) const;

  std::vector<Slot> slots_;  // the oldest first
};

}  // namespace callsift::inference
