// Copies records out of a thread's ring and checks them. The program may overwrite the ring at any
// moment, so nothing in it is read twice or believed.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "profiler/protocol/records.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/process/python/python_process.hpp"
#include "profiler/recorder/sources/agent/copied_stacks.hpp"
#include "unwinder/frame.hpp"

namespace callsift {

struct SentCode {
  std::uint64_t identity = 0;
  PythonCode code;
};

/// It never keeps more frames than there were.
struct SentFrames {
  std::size_t kept = 0;
  std::span<const cpython::Frame> added;
  bool is_cut = false;
};

using RingRecord =
    std::variant<protocol::ThreadRecord, protocol::CpuSample, protocol::UnseenCpu,
                 protocol::CallSample, protocol::RegisterSample, protocol::Tick, protocol::EdgeCpu,
                 protocol::TeamCallers, protocol::Link, protocol::Turn, SentCode, SentFrames>;

class RingReader {
 public:
  /// Gets the frames that the record adds to the stack, outermost first. A record never keeps more
  /// frames than the stack before it had.
  using Visit = std::function<void(const RingRecord&, std::span<const unwinder::Frame> added)>;

  explicit RingReader(protocol::Slot& slot) : slot_(&slot) {}

  bool has_news() const { return !damaged_ && slot_->written.load() != consumed_; }
  /// Visits what has been written so far.
  void drain(const Visit& visit);
  /// While a record is visited: the copy that came just before it, or null.
  const CopiedStack* copy() const { return copy_ ? &*copy_ : nullptr; }
  /// Nothing more is read from a ring once it has been found to hold nonsense.
  bool is_damaged() const { return damaged_; }

 private:
  bool read_record(protocol::RecordType type, std::span<const std::byte> bytes, const Visit& visit);
  bool read_copy(std::span<const std::byte> bytes);
  bool read_python_frames(std::span<const std::byte> bytes, const Visit& visit);
  template <class Record>
  bool read_as(std::span<const std::byte> bytes, const Visit& visit);

  protocol::Slot* slot_;
  std::uint64_t consumed_ = 0;
  std::size_t depth_ = 0;
  std::vector<unwinder::Frame> added_;
  std::size_t python_depth_ = 0;
  std::optional<CopiedStack> copy_;
  bool damaged_ = false;
};

}  // namespace callsift
