// What the unwinder needs from the process whose stack it walks. The agent answers from inside the
// process, and the recorder from outside.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "unwinder/frame.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// Where the rules of the function at `start` are, laid out as in `.eh_frame`.
struct UnindexedRule {
  std::uint64_t start;
  std::uint64_t entry;
};

struct CodeModule {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t eh_frame_hdr = 0;  // 0 if it has none
  ModuleIndex index = kNoModule;
  bool is_loader = false;  // the loader's entry code has no unwind data, and is a root
  // In glibc 2.17, `pthread_cond_signal` and others in assembly have none, and use no stack.
  bool is_libpthread = false;
  std::span<const UnindexedRule> unindexed_rules;  // in order; those that `eh_frame_hdr` omits

  bool contains(std::uint64_t address) const { return address - begin < end - begin; }
};

/// Stack memory that may be read without asking: addresses [begin, begin + size) are at `bytes`.
struct StackWindow {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
  const std::byte* bytes = nullptr;
};

class Target {
 public:
  /// False, and no fault, if the word cannot be read.
  virtual bool read(std::uint64_t address, std::uint64_t& word) = 0;
  /// Null if no module holds the address. The answer stays valid until the walk ends.
  virtual const CodeModule* module_at(std::uint64_t address) = 0;
  /// Whether the address lies in executable memory that is no module's.
  virtual bool is_generated_code(std::uint64_t) { return false; }
  /// Only then are frames without unwind data walked by their frame pointers.
  virtual bool has_generated_code() { return false; }
  /// libunwind takes locks, so a walk enters it only between these two. False if it may not.
  virtual bool enter_decoder() { return true; }
  virtual void leave_decoder() {}

  StackWindow stack;
  /// The return address that `makecontext` plants at the base of a fiber.
  std::uint64_t fiber_root = 0;
  bool seeks_fiber_root = false;  // by its code
  /// For code without unwind data, from a walker that can afford a disassembler.
  Rule (*rule_from_code)(Target&, const CodeModule&, Frame) = nullptr;

 protected:
  ~Target() = default;
};

}  // namespace callsift::unwinder
