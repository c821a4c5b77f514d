// The memory that one process shares with the recorder: a header, a log of modules, then a slot
// for each thread. The program can overwrite any of it, so the recorder believes none of it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "profiler/protocol/channels.hpp"
#include "profiler/protocol/given_rules.hpp"
#include "profiler/protocol/records.hpp"
#include "profiler/protocol/regions.hpp"
#include "profiler/protocol/teams.hpp"

namespace callsift::protocol {

inline constexpr std::size_t kPageSize = 4096;
inline constexpr std::uint32_t kMaxSlots = 8192;    // threads alive at once
inline constexpr std::uint32_t kMaxModules = 8192;  // met in one process's life
inline constexpr std::uint32_t kMaxFrames = 32768;
inline constexpr std::size_t kModuleLogSize = std::size_t{1} << 20;
inline constexpr std::size_t kRingSize = std::size_t{1} << 19;

/// What went wrong inside the program. The recorder turns each into a sentence.
enum class Trouble : std::uint32_t {
  no_libunwind,
  thread_without_slot,
  thread_without_timer,
  too_many_modules,
  confined,
  child_out_of_reach,
  child_unheard,  // the recorder was not answering
  thread_without_perf_clock,
  waits_in_a_ring,
  thinned,
  count,
};

/// From the cpython::Runtime that a module holds; zeros for most.
struct PythonModule {
  std::uint64_t evaluation;
  std::uint32_t evaluation_size;
  std::uint8_t build;
  std::uint8_t minor;
};

/// Followed by the path, padded to a multiple of 8 bytes.
struct ModuleEntry {
  enum class Role : std::uint8_t { library, executable, loader, vdso, agent };

  std::uint64_t bias;
  std::uint64_t begin;
  std::uint64_t end;
  std::uint16_t index;
  std::uint16_t path_size;
  Role role;
  std::uint8_t build_id_size;
  std::array<std::uint8_t, 42> build_id;
  PythonModule python;
};
static_assert(sizeof(ModuleEntry) % 8 == 0);

constexpr std::uint32_t size_in_log(const ModuleEntry& entry) {
  return static_cast<std::uint32_t>(sizeof entry) + (entry.path_size + 7U) / 8 * 8;
}

/// The programs that were about to be run, and that one Obstacle keeps the agent out of.
struct ObstacleNotices {
  struct Program {
    std::atomic<std::uint32_t> runs;  // 0 until `path` is written
    std::array<char, 252> path;
  };
  std::atomic<std::uint32_t> programs_used;
  std::atomic<std::uint32_t> other_runs;  // of programs that found no room
  std::array<Program, 4> programs;
};

/// Where the recorder has found code that was made at run time. A range is one word, so that the
/// agent never sees half of one: its first page, then its number of pages. 0 ends the list.
struct GeneratedCode {
  static constexpr unsigned kLengthBits = 28;
  static constexpr std::uint64_t kLongest = (std::uint64_t{1} << kLengthBits) - 1;

  std::array<std::atomic<std::uint64_t>, 256> ranges;
  std::atomic<std::uint64_t> jvm_library;  // where the start of its file is mapped, or 0

  static constexpr std::uint64_t pack(std::uint64_t begin, std::uint64_t end) {
    return begin / kPageSize << kLengthBits | ((end - begin) / kPageSize & kLongest);
  }
  bool empty() const { return ranges[0].load(std::memory_order_relaxed) == 0; }
  bool contains(std::uint64_t address) const {
    for (const auto& entry : ranges) {
      const std::uint64_t range = entry.load(std::memory_order_relaxed);
      if (range == 0) break;
      if (address / kPageSize - (range >> kLengthBits) < (range & kLongest)) return true;
    }
    return false;
  }
};

/// The two places in which a process can rename itself.
struct Title {
  std::array<char, 16> kernels_name;
  std::array<char, 240> first_word;
};

struct ExecUnderWay {
  std::atomic<std::uint64_t> tid;  // set last, and 0 outside `exec`
  ThreadCounts counts;
};

/// The recorder's word to the agent.
enum class Mode : std::uint32_t { sampling, paused, finished };

struct Header {
  std::atomic<Mode> mode;
  std::atomic<std::uint32_t> forks;       // so that the recorder knows how many children to expect
  std::atomic<std::int32_t> spawns;       // and how many that begin with a program of their own
  std::atomic<std::uint32_t> is_awaited;  // it is to ask for the files to be finished, at exit
  // It is exiting with status 0. Before Linux 6.15, the kernel tells only its parent.
  std::atomic<std::uint32_t> has_succeeded;
  ExecUnderWay exec;
  Title last_title;  // at exit
  std::atomic<std::uint32_t> slots_used;
  std::atomic<std::uint32_t> module_log_used;
  std::atomic<std::uint64_t> fiber_root;
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Trouble::count)> troubles;
  std::array<ObstacleNotices, 8> notices;  // by Obstacle
  RegionHeader regions;
  GeneratedCode generated_code;
  std::array<char, 256> next_program;  // during `exec`, in case we never hear from it
  std::array<std::byte, kModuleLogSize> module_log;
  GivenRules given_rules;
  std::atomic<std::uint64_t> go_code;  // an address in a module that is Go's, or 0
  Channels channels;
};

/// By length: four bins for each doubling of the cycles.
struct TurnCounts {
  std::array<std::atomic<std::uint32_t>, 160> bins;

  static constexpr std::size_t bin_of(std::uint64_t cycles) {
    const auto width = static_cast<std::size_t>(std::bit_width(cycles | 4));
    return std::min<std::size_t>(4 * (width - 3) + (cycles >> (width - 3) & 3), 159);
  }
  static constexpr std::uint64_t middle_of(std::size_t bin) {
    return std::uint64_t{9 + 2 * (bin % 4)} << (bin / 4) >> 1;
  }
};

/// One writer, the thread, and one reader. A later thread takes the slot over and writes on.
struct Slot {
  // Positions only grow; a position modulo kRingSize is an offset in `ring`.
  alignas(64) std::atomic<std::uint64_t> written;
  // Where `written` last jumped to: the ring was empty, and the writer went back to its beginning.
  std::atomic<std::uint64_t> restarted_at;
  std::atomic<std::uint64_t> lost_cpu_ns;
  std::atomic<std::uint64_t> skipped_cpu_ns;  // since the last sample, to keep within the budget
  std::atomic<std::uint64_t> handler_ns;      // all the agent's time in the slot's threads
  std::atomic<std::uint64_t> unwind_ns;
  // The wrapped call that the thread is in. `call_id` is 0 outside one. Inside, it is the reading
  // of the time-stamp counter after which the call counts as long, and is sure to be reported.
  std::atomic<std::uint64_t> call_id;
  std::atomic<std::uint64_t> call_function;
  std::atomic<std::uint64_t> call_object;
  std::atomic<std::uint64_t> call_key;
  std::atomic<std::uint64_t> turn_began_at;  // 0 unless its event loop is in a turn
  std::atomic<std::uint8_t> call_kind;       // a WaitKind
  std::atomic<RegionPath> region_path;
  Membership membership;
  TurnCounts turns;  // of all the slot's threads
  alignas(64) std::atomic<std::uint64_t> consumed;
  std::atomic<std::uint32_t> holds_tallies;  // it has no thread, and `ring` is RegionTallies
  alignas(64) std::array<std::byte, kRingSize> ring;
};

static_assert(sizeof(RegionTallies) <= kRingSize);

/// What a sample of the slot's thread belongs to just now.
inline RegionPath path_of(const Header& header, const Slot& slot) {
  return header.regions.is_paused != 0 ? kPausedPath : slot.region_path.load();
}

constexpr std::size_t whole_pages(std::size_t size) {
  return (size + kPageSize - 1) / kPageSize * kPageSize;
}
inline constexpr std::size_t kHeaderSize = whole_pages(sizeof(Header));
inline constexpr std::size_t kSlotSize = whole_pages(sizeof(Slot));

constexpr std::size_t slot_offset(std::uint32_t slot) { return kHeaderSize + slot * kSlotSize; }

/// One page more than the slots need: the agent's hold on the rest of the file once it has closed
/// the descriptor.
constexpr std::size_t file_size(std::uint32_t slots) { return slot_offset(slots) + kPageSize; }

}  // namespace callsift::protocol
