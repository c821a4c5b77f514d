// Gathers a recording's entries into chunks and writes them out, within a limit on the file's size.
#pragma once

#include <map>
#include <vector>

#include "formats/recording/chunks.hpp"

namespace callsift {

class ChunkQueue {
 public:
  ChunkQueue(int descriptor, std::string header);

  /// At three quarters of it, stacks and samples are dropped from then on; near the end, all but
  /// notes and the run. What is kept never refers to what was dropped.
  void limit_size(std::uint64_t bytes) { limit_ = bytes; }
  bool is_full() const { return least_kept_ != Need::samples; }

  /// How many entries of the kind were appended, and how many of those were not dropped.
  std::uint32_t added(ChunkKind kind) { return tables_[kind].added; }
  std::uint32_t kept(ChunkKind kind) { return tables_[kind].kept; }

  /// Returns the entry's index. An urgent one is kept as long as the tables are.
  std::uint32_t append(ChunkKind kind, std::string_view fields, bool is_urgent = false);
  /// Forgets the kind's entries that are not yet in a chunk.
  void forget(ChunkKind kind);
  /// Takes all the entries of `other`, or none if they do not fit.
  void append_whole(ChunkQueue other);

  /// Keeps what a full disk refused, so that a later attempt continues at the very next byte.
  /// Throws std::system_error.
  void write_out();

 private:
  enum class Need : std::uint8_t { samples, tables, notes, end };
  struct Table {
    std::vector<std::string> chunks;
    std::uint32_t added = 0;
    std::uint32_t kept = 0;
  };

  static Need need_of(ChunkKind kind, bool is_urgent);
  std::uint64_t ceiling(Need need) const;
  bool has_room(ChunkKind kind, std::string_view entry, Need need);
  void seal();

  int descriptor_;
  std::map<ChunkKind, Table> tables_;  // in the order of their kinds, so references point back
  std::string unwritten_;
  std::uint64_t sealed_size_;         // of all that is written or in `unwritten_`
  std::uint64_t gathered_bound_ = 0;  // the most that the tables can come to
  std::optional<std::uint64_t> limit_;
  std::uint64_t end_size_ = 0;  // of the run's last entry
  Need least_kept_ = Need::samples;
};

}  // namespace callsift
