// Reads one thread's Python frames, at any instruction of the interpreter. A frame may then be
// linked before it is filled in, or after it was freed, so only a sound chain counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpython/frame.hpp"
#include "cpython/layout.hpp"
#include "cpython/memory.hpp"

namespace callsift::cpython {

struct Reading {
  std::size_t depth = 0;
  bool is_cut = false;  // the outer frames are missing, as a rule for want of room
};

/// For one reading. Allocates nothing.
template <Memory Process>
class FrameReader {
 public:
  /// `code_type` is the address of that type, which is learnt here; 0 at first. `homes` is null,
  /// or gets an entry at each function's index.
  FrameReader(Process& memory, const Layout& layout, std::uint64_t& code_type,
              std::span<Frame> frames, Home* homes = nullptr)
      : memory_(memory), layout_(layout), code_type_(code_type), frames_(frames), homes_(homes) {}

  /// Fills `frames`, innermost first. `thread` is the address of a `PyThreadState`.
  Reading read(std::uint64_t thread) {
    const auto& at = layout_.thread;
    const std::byte* state = memory_.view(thread, (at.limit != 0 ? at.limit : at.current) + 8);
    if (state == nullptr) return {};
    const std::uint64_t current = field(state, at.current);
    if (at.limit != 0 && field(state, at.chunk) <= field(state, at.top)) {
      used_begin_ = field(state, at.chunk);
      unused_begin_ = field(state, at.top);
      unused_end_ = field(state, at.limit);
    }
    // Before 3.11 a frame is complete before it is linked, and is unlinked before it is freed.
    doubt(layout_.minor >= 11);
    return read_from({thread, current});
  }

  /// The same from a frame that is known to be alive.
  Reading read_from(Caller caller) {
    const bool has_c_frames = layout_.minor == 11 || layout_.minor == 12;
    const bool holds =
        has_c_frames ? follow_c_frames(caller.frame, caller.thread) : follow(caller.frame, 0);
    doubt(false);
    return holds ? Reading{depth_, is_cut_} : Reading{};
  }

 private:
  using Kind = Frame::Kind;

  static constexpr std::uint8_t kOwnedByThread = 0;
  static constexpr std::uint8_t kOwnedByGenerator = 1;
  static constexpr std::uint8_t kOwnedByEvaluation = 3;  // and 4; such a frame is on the C stack

  enum class Finding : std::uint8_t { running, not_begun, nonsense };

  struct CFrame {
    std::uint64_t current = 0;
    std::uint64_t previous = 0;
  };

  bool read(std::uint64_t address, CFrame& frame) {
    const std::byte* bytes = address % 8 == 0 ? memory_.view(address, 24) : nullptr;
    if (bytes == nullptr) return false;
    frame = {field(bytes, layout_.c_frame.current), field(bytes, layout_.c_frame.previous)};
    return true;
  }

  // Each evaluation has a C frame, which it links before it says what it runs.
  bool follow_c_frames(std::uint64_t address, std::uint64_t thread) {
    CFrame inner;
    if (!read(address, inner)) return false;
    for (bool is_first = true; inner.previous != 0 && !is_full(); is_first = false) {
      CFrame outer;
      if (!read(inner.previous, outer) || comes_round(address)) return false;
      if (follow(inner.current, outer.current)) {
        if (!is_cut_) push({address, kNowhere, Kind::evaluation});
      } else if (is_first) {
        depth_ = landmark_ = 0;
        doubt(true);
      } else {
        return false;
      }
      address = inner.previous;
      inner = outer;
    }
    // The first is part of the thread's state. Another without a predecessor is half written.
    constexpr std::uint64_t kThreadSize = 512;
    return is_cut_ || (address - thread < kThreadSize && follow(inner.current, 0));
  }

  bool follow(std::uint64_t address, std::uint64_t end) {
    const auto& at = layout_.frame;
    ends_in_evaluation_ = true;
    while (address != end && !is_full()) {
      const std::byte* frame = view_frame(address);
      if (frame == nullptr || comes_round(address)) return false;
      const std::uint64_t previous = field(frame, at.previous);
      const std::uint64_t code = field(frame, at.code) & ~std::uint64_t{3};  // 3.14 tags it
      const bool holds = layout_.minor <= 10
                             ? add_frame_object(address, frame, code)
                             : add_frame(address, code, field(frame, at.instruction),
                                         field<std::uint8_t>(frame, at.owner));
      if (!holds) return false;
      address = previous;
    }
    // A generator that yields may forget its caller before it is unlinked.
    return is_cut_ || layout_.minor < 12 || ends_in_evaluation_;
  }

  bool add_frame_object(std::uint64_t address, const std::byte* frame, std::uint64_t code) {
    const auto& at = layout_.frame;
    const auto last = field<std::int32_t>(frame, at.instruction);
    const auto state = field<std::uint8_t>(frame, at.owner);
    const bool executes = layout_.minor == 9
                              ? state == 1
                              : state == 0 && field<std::int32_t>(frame, at.stack_depth) < 0;
    // A generator that passes an exception on has no link to whoever threw it.
    const bool is_generator = field(frame, at.generator) != 0;
    is_cut_ = !executes && is_generator && field(frame, at.previous) == 0;
    note_home({address, is_generator ? Home::Kind::generator : Home::Kind::heap});
    if (view_code(code) == nullptr) return false;
    const std::uint32_t unit = layout_.minor == 9 ? 1 : 2;
    push({code, last < 0 ? kNowhere : static_cast<std::uint32_t>(last) * unit, Kind::function});
    push({0, kNowhere, executes ? Kind::evaluation : Kind::doubtful_evaluation});
    return true;
  }

  bool add_frame(std::uint64_t address, std::uint64_t code, std::uint64_t instruction,
                 std::uint8_t owner) {
    ends_in_evaluation_ = owner >= kOwnedByEvaluation;
    if (ends_in_evaluation_) {
      if (layout_.minor >= 13) push({address, kNowhere, Kind::evaluation});
      return layout_.minor >= 12 && owner <= kOwnedByEvaluation + 1;
    }
    // One that has returned may still be linked.
    if (address >= unused_begin_ && address < unused_end_) return depth_ == 0;
    std::uint32_t offset = 0;
    const Finding finding = locate(code, instruction, owner, offset);
    if (finding == Finding::nonsense) return depth_ == 0 && owner == kOwnedByThread;
    doubt(false);
    note_home({address, owner == kOwnedByGenerator ? Home::Kind::generator : Home::Kind::stack});
    if (finding == Finding::running) push({code, offset, Kind::function});
    return true;
  }

  // The interpreter's own tracebacks also leave out a frame that has not begun.
  Finding locate(std::uint64_t address, std::uint64_t instruction, std::uint8_t owner,
                 std::uint32_t& offset) {
    const std::byte* code = view_code(address);
    if (code == nullptr) return Finding::nonsense;
    const auto position = static_cast<std::int64_t>(instruction - address - layout_.code_size());
    const std::int64_t size = 2 * std::int64_t{field<std::int32_t>(code, kSizeOffset)};
    if (position < -2 || position >= size || position % 2 != 0) return Finding::nonsense;
    offset = position < 0 ? kNowhere : static_cast<std::uint32_t>(position);
    const auto first = field<std::int32_t>(code, layout_.code.first_traceable);
    return owner == kOwnedByGenerator || position / 2 >= first ? Finding::running
                                                               : Finding::not_begun;
  }

  const std::byte* view_frame(std::uint64_t address) {
    if (address % 8 != 0) return nullptr;
    // The thread's state lets go of a chunk before it is freed.
    memory_.doubt(is_in_doubt_ && (address < used_begin_ || address >= unused_begin_));
    const std::byte* frame = memory_.view(address, layout_.frame.owner + 1);
    memory_.doubt(is_in_doubt_);
    return frame;
  }

  const std::byte* view_code(std::uint64_t address) {
    const std::byte* code =
        address % 8 == 0 ? view_lasting(memory_, address, layout_.code_size()) : nullptr;
    if (code == nullptr) return nullptr;
    const std::uint64_t type = field(code, kTypeOffset);
    if (type == code_type_ && type != 0) return code;
    // By its name, since a program that embeds Python may have its own copy of the exported type.
    const std::byte* name = memory_.view(type + kTypeNameOffset, 8);
    if (name != nullptr) name = memory_.view(field(name, 0), 5);
    if (name == nullptr || __builtin_memcmp(name, "code", 5) != 0) return nullptr;
    code_type_ = type;
    return memory_.view(address, layout_.code_size());
  }

  void doubt(bool is_in_doubt) { memory_.doubt(is_in_doubt_ = is_in_doubt); }
  void note_home(Home home) {
    if (homes_ != nullptr) homes_[depth_] = home;
  }
  void push(const Frame& frame) { frames_[depth_++] = frame; }

  bool is_full() {
    is_cut_ = is_cut_ || depth_ + 2 > frames_.size();
    return is_cut_;
  }

  // Brent's test for a cycle. It also ends a chain that goes on without giving frames.
  bool comes_round(std::uint64_t address) {
    if (address == landmark_ || ++steps_ > 4 * frames_.size()) return true;
    if ((steps_ & (steps_ - 1)) == 0) landmark_ = depth_ != 0 ? address : 0;
    return false;
  }

  Process& memory_;
  const Layout layout_;
  std::uint64_t& code_type_;
  std::span<Frame> frames_;
  Home* homes_;
  std::size_t depth_ = 0;
  bool is_cut_ = false;
  bool is_in_doubt_ = false;  // until one frame has proved to be alive
  bool ends_in_evaluation_ = false;
  std::uint64_t used_begin_ = 0;  // of the stack of frames, in its latest chunk
  std::uint64_t unused_begin_ = 0;
  std::uint64_t unused_end_ = 0;
  std::uint64_t landmark_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace callsift::cpython
