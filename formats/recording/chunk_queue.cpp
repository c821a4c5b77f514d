#include "formats/recording/chunk_queue.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "formats/recording/fields.hpp"

namespace callsift {
namespace {

// Small enough to decompress in cache, and for damage to cost little.
constexpr std::size_t kUsualChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kChunkOverhead = 64;  // its header, and zstd's own
constexpr std::uint64_t kRoomForNotes = 1024;

}  // namespace

ChunkQueue::ChunkQueue(int descriptor, std::string header)
    : descriptor_(descriptor), unwritten_(std::move(header)), sealed_size_(unwritten_.size()) {}

ChunkQueue::Need ChunkQueue::need_of(ChunkKind kind, bool is_urgent) {
  if (kind == ChunkKind::run && is_urgent) return Need::end;
  if (kind == ChunkKind::notes) return Need::notes;
  const bool is_bulk = kind == ChunkKind::stacks || kind == ChunkKind::samples ||
                       kind == ChunkKind::registers || kind == ChunkKind::links ||
                       kind == ChunkKind::turns;
  return is_bulk && !is_urgent ? Need::samples : Need::tables;
}

std::uint64_t ChunkQueue::ceiling(Need need) const {
  const std::uint64_t limit = limit_.value_or(UINT64_MAX);
  if (need == Need::end) return limit;
  const std::uint64_t before_end = limit - std::min(limit, end_size_);
  if (need == Need::notes) return before_end;
  const std::uint64_t before_notes = before_end - std::min(before_end / 4, kRoomForNotes);
  return need == Need::tables ? before_notes : std::min(before_notes, limit / 4 * 3);
}

bool ChunkQueue::has_room(ChunkKind kind, std::string_view entry, Need need) {
  if (need < least_kept_) return false;
  if (sealed_size_ + gathered_bound_ + entry.size() + kChunkOverhead <= ceiling(need)) return true;
  seal();  // only compressing tells how much there is
  if (sealed_size_ + encode_chunk(kind, entry).size() <= ceiling(need)) return true;
  least_kept_ = std::max(least_kept_, need == Need::samples ? Need::tables : Need::notes);
  return false;
}

std::uint32_t ChunkQueue::append(ChunkKind kind, std::string_view fields, bool is_urgent) {
  FieldWriter sized;
  const std::string_view entry = sized.text(fields).bytes();
  if (entry.size() > kMaxChunkBytes) {
    throw std::length_error("a name, command or module image is too large for a recording");
  }
  Table& table = tables_[kind];
  if (limit_ && kind == ChunkKind::run)
    end_size_ = encode_chunk(kind, entry).size() + kChunkOverhead;
  if (limit_ && !has_room(kind, entry, need_of(kind, is_urgent))) return table.added++;
  if (table.chunks.empty() || table.chunks.back().size() + entry.size() > kUsualChunkBytes) {
    table.chunks.emplace_back();
    gathered_bound_ += kChunkOverhead;
  }
  table.chunks.back().append(entry);
  gathered_bound_ += entry.size();
  ++table.kept;
  return table.added++;
}

void ChunkQueue::forget(ChunkKind kind) { tables_[kind].chunks.clear(); }

void ChunkQueue::append_whole(ChunkQueue other) {
  seal();
  other.seal();
  if (least_kept_ > Need::tables || sealed_size_ + other.sealed_size_ > ceiling(Need::end)) return;
  unwritten_ += other.unwritten_;
  sealed_size_ += other.sealed_size_;
}

void ChunkQueue::seal() {
  for (auto& [kind, table] : tables_) {
    for (const std::string& entries : table.chunks) {
      const std::string chunk = encode_chunk(kind, entries);
      unwritten_ += chunk;
      sealed_size_ += chunk.size();
    }
    table.chunks.clear();
  }
  gathered_bound_ = 0;
}

void ChunkQueue::write_out() {
  seal();
  while (!unwritten_.empty()) {
    const ssize_t written = ::write(descriptor_, unwritten_.data(), unwritten_.size());
    if (written >= 0) {
      unwritten_.erase(0, written);
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "cannot write the recording");
    }
  }
}

}  // namespace callsift
