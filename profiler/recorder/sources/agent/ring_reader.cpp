#include "profiler/recorder/sources/agent/ring_reader.hpp"

#include <algorithm>
#include <cstring>

#include "cpython/text.hpp"

namespace callsift {
namespace {

using protocol::kRingSize;
using protocol::RecordType;

// Days of one thread's time in one record; sums of such weights are far from overflowing.
constexpr std::uint64_t kHeaviest = std::uint64_t{1} << 52;

bool is_plausible(const protocol::ThreadRecord& record) {
  return record.tid > 0 && record.tid <= INT32_MAX;
}
bool is_plausible(const protocol::CpuSample& record) { return record.weight_ns < kHeaviest; }
bool is_plausible(const protocol::UnseenCpu& record) { return record.weight_ns < kHeaviest; }
bool is_plausible(const protocol::EdgeCpu& record) {
  return record.kind <= protocol::EdgeCpu::Kind::exit;
}
bool is_plausible(const protocol::TeamCallers& record) {
  return record.level <= protocol::TeamCallers::Level::nested;
}
bool is_plausible(const protocol::Tick& record) { return record.weight_ns < kHeaviest; }
bool is_plausible(const protocol::RegisterSample& record) {
  return std::max(record.bytes_before, record.bytes_after) <= protocol::RegisterSample::kReach;
}
bool is_plausible(const protocol::CallSample& record) {
  return std::max({record.waited_ns, record.preempted_ns, record.released_ns, record.io_calls}) <
             kHeaviest &&
         std::max(record.kind, record.released_kind) <= protocol::WaitKind::syncing &&
         record.cause <= protocol::Cause::thread;
}
bool is_plausible(const protocol::Link& record) { return record.kind <= protocol::LinkKind::exit; }
bool is_plausible(const protocol::Turn& record) { return record.began_at <= record.ended_at; }

bool read_python_code(std::span<const std::byte> bytes, const RingReader::Visit& visit) {
  protocol::PythonCode record;
  if (bytes.size() < sizeof record) return false;
  std::memcpy(&record, bytes.data(), sizeof record);
  const std::string copy(reinterpret_cast<const char*>(bytes.data()) + sizeof record,
                         bytes.size() - sizeof record);
  const std::string_view parts = copy;
  const std::size_t texts_size = std::size_t{record.name_size} + record.file_size;
  if (texts_size + record.lines_size > parts.size()) return false;
  visit(SentCode{record.identity,
                 {cpython::to_utf8(parts.substr(0, record.name_size), record.name_width),
                  cpython::to_utf8(parts.substr(record.name_size, record.file_size),
                                   record.file_width),
                  copy.substr(texts_size, record.lines_size), record.first_line, record.minor}},
        {});
  return true;
}

}  // namespace

bool RingReader::read_python_frames(std::span<const std::byte> bytes, const Visit& visit) {
  protocol::PythonFrames record;
  if (bytes.size() < sizeof record) return false;
  std::memcpy(&record, bytes.data(), sizeof record);
  bytes = bytes.subspan(sizeof record);
  std::vector<cpython::Frame> added(bytes.size() / sizeof(cpython::Frame));
  if (bytes.size() % sizeof(cpython::Frame) != 0 || record.kept > python_depth_ ||
      record.kept + added.size() > cpython::kMaxFrames) {
    return false;
  }
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(added)).begin());
  python_depth_ = record.kept + added.size();
  visit(SentFrames{record.kept, added, record.is_cut != 0}, {});
  return true;
}

template <class Record>
bool RingReader::read_as(std::span<const std::byte> bytes, const Visit& visit) {
  Record record;
  if (bytes.size() < sizeof record) return false;
  std::memcpy(&record, bytes.data(), sizeof record);
  if (!is_plausible(record)) return false;
  const std::span<const std::byte> frames = bytes.subspan(sizeof record);
  added_.clear();
  if constexpr (requires { record.stack; }) {
    const protocol::StackChange& change = record.stack;
    if (change.kept > depth_ || frames.size() != change.added * sizeof(unwinder::Frame) ||
        std::uint32_t{change.kept} + change.added > protocol::kMaxFrames ||
        change.stop > static_cast<std::uint8_t>(unwinder::Stop::busy)) {
      return false;
    }
    depth_ = change.kept + change.added;
    added_.resize(change.added);
    std::ranges::copy(frames, std::as_writable_bytes(std::span(added_)).begin());
  }
  visit(record, added_);
  copy_.reset();
  return true;
}

bool RingReader::read_copy(std::span<const std::byte> bytes) {
  CopiedStack& copy = copy_.emplace();
  if (bytes.size() < sizeof copy.record) return false;
  std::memcpy(&copy.record, bytes.data(), sizeof copy.record);
  copy.entries.resize((bytes.size() - sizeof copy.record) / 8);
  std::ranges::copy(bytes.subspan(sizeof copy.record),
                    std::as_writable_bytes(std::span(copy.entries)).begin());
  return copy.record.size <= protocol::StackCopy::kLongest;
}

bool RingReader::read_record(RecordType type, std::span<const std::byte> bytes,
                             const Visit& visit) {
  switch (type) {
    case RecordType::padding:
      return true;
    case RecordType::thread_start:
    case RecordType::thread_end:
      return read_as<protocol::ThreadRecord>(bytes, visit);
    case RecordType::cpu_sample:
      return read_as<protocol::CpuSample>(bytes, visit);
    case RecordType::unseen_cpu:
      return read_as<protocol::UnseenCpu>(bytes, visit);
    case RecordType::register_sample:
      return read_as<protocol::RegisterSample>(bytes, visit);
    case RecordType::edge_cpu:
      return read_as<protocol::EdgeCpu>(bytes, visit);
    case RecordType::stack_copy:
      return read_copy(bytes);
    case RecordType::team_callers:
      return read_as<protocol::TeamCallers>(bytes, visit);
    case RecordType::python_code:
      return read_python_code(bytes, visit);
    case RecordType::python_frames:
      return read_python_frames(bytes, visit);
    case RecordType::tick:
      return read_as<protocol::Tick>(bytes, visit);
    case RecordType::call_sample:
      return read_as<protocol::CallSample>(bytes, visit);
    case RecordType::link:
      return read_as<protocol::Link>(bytes, visit);
    case RecordType::turn:
      return read_as<protocol::Turn>(bytes, visit);
  }
  return false;
}

void RingReader::drain(const Visit& visit) {
  const std::uint64_t written = slot_->written.load(std::memory_order_acquire);
  const std::uint64_t next_lap = consumed_ - consumed_ % kRingSize + kRingSize;
  if (slot_->restarted_at.load() == next_lap && next_lap <= written) consumed_ = next_lap;
  damaged_ = damaged_ || written - consumed_ > kRingSize;
  while (!damaged_ && consumed_ != written) {
    const std::size_t offset = consumed_ % kRingSize;
    protocol::RecordHeader header;
    std::memcpy(&header, &slot_->ring[offset], sizeof header);
    damaged_ = header.size == 0 || header.size % 8 != 0 ||
               header.size > std::min(written - consumed_, kRingSize - offset) ||
               !read_record(header.type, {&slot_->ring[offset], header.size}, visit);
    if (!damaged_) consumed_ += header.size;
  }
  slot_->consumed.store(consumed_, std::memory_order_release);
}

}  // namespace callsift
