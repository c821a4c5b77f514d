// A process that is only an array of words and a few rules, for walking without an operating
// system.
#pragma once

#include <memory>
#include <vector>

#include "unwinder/walk.hpp"

namespace callsift::unwinder {

class SketchedStack final : public Target {
 public:
  static constexpr std::uint64_t kBottom = 0x7000'0000;
  static constexpr std::uint64_t kCode = 0x40'0000;
  static constexpr std::uint64_t kLibrary = 0x80'0000;

  explicit SketchedStack(std::size_t size) : words_(size) {
    stack = {kBottom, size * 8, reinterpret_cast<const std::byte*>(words_.data())};
  }

  bool read(std::uint64_t address, std::uint64_t& word) override {
    if (address < kBottom || address >= top() || address % 8 != 0) return false;
    word = at(address);
    return true;
  }
  const CodeModule* module_at(std::uint64_t address) override {
    return program.contains(address) ? &program : library.contains(address) ? &library : nullptr;
  }

  std::uint64_t top() const { return kBottom + words_.size() * 8; }
  std::uint64_t& at(std::uint64_t address) { return words_.at((address - kBottom) / 8); }

  /// For the address both as an instruction and as a return address.
  void define(std::uint64_t address, Rule rule) {
    const ModuleIndex module = module_at(address)->index;
    rules->insert(Frame(Instruction{address}, module), rule);
    rules->insert(Frame(ReturnAddress{address}, module), rule);
  }

  static Registers stopped_at(std::uint64_t rip, std::uint64_t rsp) {
    Registers registers;
    registers.set(kRip, rip);
    registers.set(kRsp, rsp);
    return registers;
  }

  /// Innermost first.
  std::pair<std::vector<Frame>, Stop> plain_walk(Registers registers, std::size_t room = 1000) {
    std::vector<Frame> frames(room);
    const Walk done = walk(*this, *rules, registers, frames);
    frames.resize(done.depth);
    return {frames, done.stop};
  }

  CodeModule program{.begin = kCode, .end = kCode + 0x1000, .index = 0};
  CodeModule library{.begin = kLibrary, .end = kLibrary + 0x1000, .index = 1};
  std::unique_ptr<RuleCache> rules = std::make_unique<RuleCache>();

 private:
  std::vector<std::uint64_t> words_;
};

/// A Trail with its storage.
class OwnedTrail {
 public:
  explicit OwnedTrail(std::size_t capacity)
      : storage_(Trail::storage_size(capacity) / 8), trail(storage_.data(), capacity) {}

  std::pair<std::vector<Frame>, Stop> walk(Target& target, RuleCache& rules, Registers registers) {
    const Walk done = unwinder::walk(target, rules, registers, trail);
    std::vector<Frame> frames;
    for (std::size_t index = done.depth; index-- > 0;) frames.push_back(trail.frame(index));
    return {frames, done.stop};
  }

 private:
  std::vector<std::uint64_t> storage_;

 public:
  Trail trail;
};

}  // namespace callsift::unwinder
