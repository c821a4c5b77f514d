// A module's instructions, each reduced to what it does to the flow and to the general registers.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "profiler/recorder/rules/x86_64/landmarks.hpp"
#include "unwinder/target.hpp"

namespace callsift::inference {

inline constexpr std::uint8_t kGeneralRegisters = 16;  // under their DWARF numbers
inline constexpr std::uint8_t kNoRegister = kGeneralRegisters;

/// rbx, rbp and r12 to r15, which the ABI has a function keep for its caller.
inline constexpr std::uint16_t kKeptRegisters = 0xf048;

enum class Flow : std::uint8_t {
  onward,
  branch,
  jump,
  call,
  call_by_slot,   // as an import is called; `target` is the slot
  computed_call,  // through any other pointer
  ret,
  jump_by_slot,
  computed_jump,  // a `switch`, or a tail call; to register `from`, or by a table at `target`
  trap,
  invalid,
};

enum class Effect : std::uint8_t {
  none,
  copy,      // to = from + amount
  constant,  // to = target
  load,      // to = [from + amount]
  store,     // [to + amount] = from, of `size` bytes
  push,      // from
  pop,       // to
  leave,
  compare,  // rsp with `from`, before a `jne`
  // How compilers write a `switch`.
  bound,    // a comparison with `amount`, before a `ja`
  look_up,  // to = the 32-bit element of a table at `from`
};

struct Step {
  std::uint64_t target = 0;
  std::int32_t amount = 0;
  std::uint16_t spoiled = 0;  // a bit for each register that it changes in another way
  std::uint16_t used = 0;     // and for each that it computes with, and does not merely save
  std::uint16_t size = 0;
  std::uint8_t length = 1;
  Flow flow = Flow::invalid;
  Effect effect = Effect::none;
  std::uint8_t to = kNoRegister;
  std::uint8_t from = kNoRegister;
  bool is_indexed = false;  // it reads an element of an array
  bool is_padding = false;
  bool is_landing = false;  // `endbr64`

  bool begins_frame() const {
    return is_landing || effect == Effect::push ||
           (effect == Effect::copy && to == unwinder::kRsp && amount < 0);
  }
  bool is_call() const { return flow >= Flow::call && flow <= Flow::computed_call; }
};

class Code {
 public:
  static constexpr std::uint64_t kPage = 4096;

  using Reader = std::function<bool(std::uint64_t address, std::uint64_t& word)>;

  Code(Reader read, unwinder::CodeRange range, Landmarks marks)
      : landmarks(std::move(marks)), read_(std::move(read)), range_(range) {}

  /// Allows so many more calls of `at`, after which every step is `invalid`.
  void allow(std::int64_t steps);
  bool is_exhausted() const { return steps_left_ < 0; }

  Step at(std::uint64_t address);
  /// Where the instruction begins that ends at `address`; 0 if none does. Decoding from any byte
  /// soon falls into step with the true instructions.
  std::uint64_t instruction_before(std::uint64_t address);
  /// To the end of the page, and 16 more. Zeros stand for what cannot be read.
  std::span<const std::uint8_t> bytes_at(std::uint64_t address);
  bool contains(std::uint64_t address) const {
    return address >= range_.begin && address < range_.end;
  }
  bool is_entry(std::uint64_t address) const;
  /// For bytes that are needed once, or are not code. Zero if it cannot be read.
  std::uint64_t word_at(std::uint64_t address) const;

  const Landmarks landmarks;

 private:
  struct Page {
    std::array<std::uint8_t, kPage + 16> bytes;
    std::array<std::uint16_t, kPage> numbers;  // of the step at each byte, from 1
    std::vector<Step> steps;
  };

  Page& page_of(std::uint64_t address);

  Reader read_;
  unwinder::CodeRange range_;
  std::int64_t steps_left_ = 0;
  std::unordered_map<std::uint64_t, Page> pages_;
  Page* last_page_ = nullptr;
  std::uint64_t last_start_ = 0;
};

}  // namespace callsift::inference
