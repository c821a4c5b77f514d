// What the unwinder needs from the process whose stack it walks. The agent answers from inside the
// process, and the recorder from outside.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "unwinder/frame.hpp"
#include "unwinder/x86_64/registers.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// How an `.eh_frame_hdr` begins: version 1, then the encodings that every linker uses, which put a
/// 32-bit count at +8 and the table at +12.
inline constexpr std::uint32_t kUsualIndex = 0x3b031b01;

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

  std::span<const UnindexedRule> unindexed_rules;  // in order; those that `eh_frame_hdr` omits

  bool contains(std::uint64_t address) const { return address - begin < end - begin; }
};

/// Stack memory that may be read without asking: addresses [begin, begin + size) are at `bytes`.
struct StackWindow {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
  const std::byte* bytes = nullptr;
};

struct CodeRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

class Target;
struct JvmLayout;

enum class Engine : std::uint8_t { none, v8, beam };

/// What is known of the makers of a process's generated code.
struct Runtime {
  const JvmLayout* layout = nullptr;  // null if there is no JVM
  Target* memory = nullptr;           // in which their code can be read
  Engine engine = Engine::none;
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
  /// Asked only once a walk has met code that has no rule.
  virtual Runtime runtime() { return {}; }
  /// libunwind takes locks, so a walk enters it only between these two. False if it may not.
  virtual bool enter_decoder() { return true; }
  virtual void leave_decoder() {}

  // For code that the module's loaded tables leave out. Only the recorder can work these out, since
  // that takes files, decompression and a disassembler. It hands the rules on to the agent.
  virtual Rule rule_beyond_tables(const CodeModule&, Frame) { return {}; }
  virtual CodeRange function_beyond_tables(const CodeModule&, Frame) { return {}; }
  /// For an `elaborate` one: as `step_through_libunwind`.
  virtual bool step_beyond_tables(const CodeModule&, Frame, Registers&, Stop& stop) {
    stop = Stop::bad_unwind_data;
    return false;
  }

  StackWindow stack;
  /// The return address that `makecontext` plants at the base of a fiber.
  std::uint64_t fiber_root = 0;
  bool seeks_fiber_root = false;  // by its code

 protected:
  ~Target() = default;
};

}  // namespace callsift::unwinder
