// The records in a thread's ring. Each is typed, length-prefixed, a multiple of 8 bytes long, and
// never wraps round the ring's end. Times are nanoseconds of CLOCK_MONOTONIC.
#pragma once

#include <array>
#include <cstdint>

namespace callsift::protocol {

enum class RecordType : std::uint32_t {
  padding,  // fills the ring up to its end
  thread_start,
  thread_end,
  cpu_sample,
  unseen_cpu,
  call_sample,
  register_sample,
  tick,
  edge_cpu,
  stack_copy,
  team_callers,
  python_code,
  python_frames,
  link,
  turn,
};

struct RecordHeader {
  RecordType type;
  std::uint32_t size;  // with this header
};

/// What the kernel has counted for the thread since it was born.
struct ThreadCounts {
  std::uint64_t time_ns;
  std::uint64_t cpu_ns;
  std::uint64_t voluntary_switches;
  std::uint64_t involuntary_switches;
};

/// For both thread_start and thread_end.
struct ThreadRecord {
  RecordHeader header;
  ThreadCounts counts;
  std::uint64_t born_ns;             // when it was created, or 0 if it ran before the agent met it
  std::uint64_t room_between_calls;  // no more switches than this fell outside watched calls
  std::uint64_t tid;
  std::array<char, 16> name;
  std::uint64_t own_ns;    // the slot's `handler_ns`
  std::uint8_t is_paused;  // by the program
  std::uint8_t has_timer;
  std::uint8_t has_perf_clock;
};

/// A stack is the outer `kept` frames of the slot's previous one, then `added` frames, which follow
/// the record, outermost first. A frame is the word of an unwinder::Frame.
struct StackChange {
  std::uint16_t kept;
  std::uint16_t added;
  std::uint8_t stop;  // an unwinder::Stop
};

/// Comes just before a stack whose outermost frame has no rule that the agent knows, so that the
/// recorder can walk on. Entries follow, for the words from `begin` on that may be addresses. The
/// other words, which are most of a large frame, count as 0.
struct StackCopy {
  static constexpr std::uint64_t kLongest = std::uint64_t{2} << 20;
  /// An entry is a word, and above it how many were left out just before it.
  static constexpr unsigned kWordBits = 47;
  static constexpr std::uint64_t kLongestGap = UINT64_MAX >> kWordBits;

  RecordHeader header;
  std::uint64_t begin;
  std::uint32_t size;  // in bytes of stack
  std::uint32_t known_registers;
  std::array<std::uint64_t, 17> registers;  // of that frame, as in unwinder::Registers
  std::uint64_t chain_length;  // so many of the last entries are Go's callers, by frame pointers
};

/// The stack of a master, up to where it opened the OpenMP region in which this thread works. It
/// holds for the stacks that follow.
struct TeamCallers {
  /// A `nested` region's master is itself a worker, under the callers that came just before.
  enum class Level : std::uint8_t { none, outermost, nested };

  alignas(8) RecordHeader header;
  StackChange stack;
  Level level;
};

/// A Python code object, before the first frame in this ring that has its identity. Its name, its
/// file's and its line table follow, as the interpreter keeps them.
struct PythonCode {
  RecordHeader header;
  std::uint64_t identity;
  std::uint32_t first_line;
  std::uint32_t name_size;  // in bytes
  std::uint32_t file_size;
  std::uint32_t lines_size;
  std::uint8_t name_width;  // of a character
  std::uint8_t file_width;
  std::uint8_t minor;  // of the interpreter's version
};

/// The Python frames of the stacks that follow: the outer `kept` of those before, then the
/// cpython::Frames after this record, outermost first. A function's word is its code's identity.
struct PythonFrames {
  RecordHeader header;
  std::uint32_t kept;
  std::uint8_t is_cut;
};

/// A young clock's samples are not evenly spaced.
enum class CpuSource : std::uint8_t { user_tick, kernel_tick, perf_clock, young_perf_clock };

/// One or more ticks that found the thread running. A sample of them may follow.
struct Tick {
  RecordHeader header;
  std::uint64_t time_ns;
  std::uint64_t weight_ns;
  std::uint64_t cpu_ns;
  std::uint32_t region_path;
  std::uint32_t sleeps;  // since the last; its birth counts as one
  std::uint8_t in_kernel;
  std::uint8_t has_perf_clock;  // from now on
  // When it read the wall clock since the tick before: 1 to 255 round a tick's period, or else 0.
  std::uint8_t reading_phase;
};

struct CpuSample {
  RecordHeader header;
  std::uint64_t time_ns;
  std::uint64_t weight_ns;
  std::uint64_t cpu_ns;  // the thread's CPU clock as last read
  StackChange stack;
  CpuSource source;
  std::uint8_t stands_for_skipped : 1;
  std::uint8_t was_blocked : 1;  // its signal was, until just now
  std::uint32_t region_path;
  std::uint32_t probe_cycles;  // that a fixed piece of work took; 0 if it was not timed
};

/// With `--sharing`, comes just before the CpuSample of the same time.
struct RegisterSample {
  static constexpr std::uint16_t kReach = 96;

  RecordHeader header;
  std::uint64_t time_ns;
  std::uint64_t address;
  std::array<std::uint64_t, 16> registers;  // in the order in which x86 encodes them
  std::array<char, 2 * kReach> code;        // the sampled address is in the middle
  std::uint16_t bytes_before;               // how much of each half could be read
  std::uint16_t bytes_after;
};

/// CPU time that passed while our signal was blocked, or while the program had paused sampling.
struct UnseenCpu {
  RecordHeader header;
  std::uint64_t time_ns;
  std::uint64_t weight_ns;
  std::uint64_t cpu_ns;
  std::uint32_t region_path;
  CpuSource source;
};

/// The stack of CPU time that no clock can sample, and that is known exactly.
struct EdgeCpu {
  enum class Kind : std::uint8_t {
    start,  // from `exec` or `fork` until the thread's clock read `cpu_ns`; thread_start follows
    exit,   // from when the process's clock read `cpu_ns`; follows thread_end
  };

  RecordHeader header;
  std::uint64_t time_ns;
  std::uint64_t cpu_ns;
  std::uint64_t most_ns;  // a start that seems longer than this holds another program's time
  StackChange stack;
  Kind kind;
};

/// The model's, after `none`.
enum class WaitKind : std::uint8_t {
  none,
  futex,
  mutex,
  rwlock,
  condition,
  semaphore,
  barrier,
  gil,
  file_lock,
  signal,
  reading,
  writing,
  syncing,
};

/// The model's too.
enum class Cause : std::uint8_t { unknown, timer, device, thread };
enum class LinkKind : std::uint8_t { event, lock, detour, start, end, exit };

/// Why the thread went on. Times are those of the time-stamp counter.
struct Link {
  RecordHeader header;
  std::uint64_t resumed_at;
  std::uint64_t began_at;
  std::uint64_t left_at;
  std::uint64_t travel;      // as in a Baton
  std::uint64_t resumed_ns;  // if not 0, that of the CallSample for the wait
  std::uint32_t from;        // a thread, as its own process numbers it
  LinkKind kind;
};

/// A long turn of an event loop, by the time-stamp counter.
struct Turn {
  RecordHeader header;
  std::uint64_t began_at;
  std::uint64_t ended_at;
};

/// A wrapped call that waited, was preempted, woke another thread, or used a descriptor. Its
/// weights are already multiplied up for the calls that were not looked at. An object is an
/// address, or for a descriptor the index of its Channel. It has a key if it is the same in other
/// processes.
struct CallSample {
  RecordHeader header;
  std::uint64_t time_ns;
  std::uint64_t call_id;
  std::uint64_t object;
  std::uint64_t key;
  std::uint64_t released_key;
  std::uint64_t io_calls;
  std::uint64_t io_bytes;
  std::uint64_t waited_ns;     // off the CPU, having given it up
  std::uint64_t preempted_ns;  // off the CPU, having been taken off
  std::uint64_t released_object;
  std::uint64_t released_ns;  // how long others had waited for it
  std::uint32_t voluntary_switches;
  std::uint32_t involuntary_switches;
  StackChange stack;
  WaitKind kind;
  WaitKind released_kind;
  Cause cause;
  std::uint8_t had_taken;  // the semaphore that it released, which so serves as a lock
  std::uint8_t is_long;    // its time stands for itself alone
  std::uint32_t region_path;
};

}  // namespace callsift::protocol
