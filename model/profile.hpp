// The profile model: what every reader produces, and every analysis and exporter consumes.
// Tables refer to each other by index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/data_accesses.hpp"
#include "model/history.hpp"
#include "model/metric.hpp"
#include "model/notes/note.hpp"
#include "model/regions.hpp"

namespace callsift {

using ModuleId = std::uint32_t;
using ProcessId = std::uint32_t;
using ThreadId = std::uint32_t;
using FileId = std::uint32_t;
using FunctionId = std::uint32_t;
using LocationId = std::uint32_t;
using StackId = std::uint32_t;
using WaitObjectId = std::uint32_t;

/// In place of any index: there is no such thing.
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

/// Frames that stand for what could not be seen.
inline constexpr std::string_view kTruncatedLabel = "[truncated]";  // above an incomplete stack
inline constexpr std::string_view kLostLabel = "[lost]";            // dropped by a full ring
inline constexpr std::string_view kUnsampledLabel = "[unsampled]";  // CPU time no timer covered
inline constexpr std::string_view kUnplacedLabel = "[unplaced]";    // waits without a stack

/// On the critical path, below the function that was held up.
inline constexpr std::string_view kCpuQueueLabel = "[waiting for a CPU]";
inline constexpr std::string_view kWakingLabel = "[waking up]";

/// Kernel time that a perf clock without privileges could only count.
inline constexpr std::string_view kInKernelLabel = "[in the kernel]";

/// The path of a module that stands for one process's code made at run time. It has no file, and
/// its addresses are runtime ones.
inline constexpr std::string_view kJitPath = "[jit]";

enum class ModuleRole : std::uint8_t {
  native = 0,
  interpreter = 1,  // the frames of the scripts that it runs lie among its own
  script = 2,       // a source file, and no ELF file
};

/// One ELF file or script, whichever processes ran it.
struct Module {
  std::string path;
  std::string build_id;          // lower-case hexadecimal; empty if it has none
  std::uint64_t file_size = 0;   // with `modified_ns`, identifies a file that has no build ID
  std::int64_t modified_ns = 0;  // since the Unix epoch
  std::vector<std::byte> image;  // the whole file, for a module that is not on disk: the vDSO
  ModuleRole role = ModuleRole::native;

  bool operator==(const Module&) const = default;
};

/// One program image: `exec` starts another, under the same `pid`.
struct Process {
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::string name;
  std::vector<std::string> command;
  std::string rank;             // in a merged profile, the name of the recording that it came from
  std::string first_name;       // if `name` is a title that it gave itself later
  std::uint32_t pid_reuse = 0;  // how many earlier processes of its recording had that `pid`

  /// The name that it began with.
  const std::string& program() const { return first_name.empty() ? name : first_name; }
  bool operator==(const Process&) const = default;
};

/// Where a process held a module, from the moment it was first met there.
struct Mapping {
  ProcessId process = kNone;
  ModuleId module = kNone;
  std::uint64_t bias = 0;  // runtime address minus ELF address
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t time_ns = 0;

  bool operator==(const Mapping&) const = default;
};

struct Thread {
  ProcessId process = kNone;
  std::uint32_t tid = 0;
  std::string name;
  std::uint64_t start_ns = 0;  // all times count from the start of the recording
  std::uint64_t end_ns = 0;
  // The kernel's own counts between those two times. Blocked time is the remainder.
  std::uint64_t running_ns = 0;
  std::uint64_t runnable_ns = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;

  bool operator==(const Thread&) const = default;
};

/// One function of one module. Its inlined copies and its out-of-line body are the same function.
struct Function {
  std::string name;  // demangled, never empty
  ModuleId module = kNone;
  FileId file = kNone;  // where it is defined
  std::uint32_t line = 0;

  bool operator==(const Function&) const = default;
};

/// A position in a function's source. Line 0 is unknown.
struct SourceFrame {
  FunctionId function = kNone;
  FileId file = kNone;
  std::uint32_t line = 0;

  bool operator==(const SourceFrame&) const = default;
};

enum class LocationKind : std::uint8_t {
  instruction = 0,     // where a thread was interrupted
  return_address = 1,  // just past a call
  label = 2,           // no code: only a name
};

/// One physical frame. In a script, its address is its line, and its label its function's name.
struct Location {
  LocationKind kind = LocationKind::instruction;
  ModuleId module = kNone;    // kNone for labels, and for code outside every module
  std::uint64_t address = 0;  // the ELF file's own address; without a module, the runtime address
  std::string label;          // for LocationKind::label
  /// The function that holds the address, then those inlined into it, outermost first.
  /// Empty until the profile is named; after that, never.
  std::vector<SourceFrame> frames;
  std::uint32_t first_line = 0;  // of a script's function

  bool operator==(const Location&) const = default;
};

/// A function made at run time, as its runtime described it.
struct JitFunction {
  ModuleId module = kNone;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string name;
  std::string code;                   // from `address` on, as far as it was read
  std::vector<LocationId> locations;  // not those of other code that was once at its addresses

  bool operator==(const JitFunction&) const = default;
};

/// A node of the prefix tree of stacks. A caller always comes before its callees.
struct Stack {
  StackId caller = kNone;
  LocationId location = kNone;

  bool operator==(const Stack&) const = default;
};

/// Why the walk of a stack ended. All reasons after `not_walked` are truncations, and such a
/// stack's outermost frame is kTruncatedLabel.
enum class StackEnd : std::uint8_t {
  root = 0,
  not_walked = 1,  // stacks were off, or the sample is only a label
  too_deep = 2,
  no_unwind_data = 3,
  unknown_code = 4,
  unreadable_memory = 5,
  unknown_register = 6,
  bad_unwind_data = 7,
  busy = 8,
  beyond_copy = 9,  // sampled from outside, and the callers may have changed before they were read
};

enum class WaitKind : std::uint8_t {
  futex = 0,
  mutex = 1,
  rwlock = 2,
  condition = 3,
  semaphore = 4,
  barrier = 5,
  gil = 6,  // Python's
  file_lock = 7,
  signal = 8,  // that another process sends to wake this one
  // A file, pipe or peer is one object for each of these.
  reading = 9,
  writing = 10,
  syncing = 11,
};

inline bool is_io(WaitKind kind) { return kind >= WaitKind::reading; }

/// The name of the files, pipes and peers that there was no time or room to tell apart.
inline constexpr std::string_view kOtherFiles = "[others]";

/// A lock, a file, or anything else that threads wait on.
struct WaitObject {
  ProcessId process = kNone;
  WaitKind kind = WaitKind::futex;
  std::uint64_t address = 0;
  ModuleId module = kNone;  // set if it is a static variable
  std::uint64_t elf_address = 0;
  std::string symbol;      // empty until the profile is named, and if it has none
  std::string name;        // of a file, pipe or peer
  bool is_shared = false;  // all processes have this one entry for it, and `process` met it first

  bool operator==(const WaitObject&) const = default;
};

struct Sample {
  std::uint64_t time_ns = 0;  // when the time that it stands for ended
  std::uint64_t weight = 0;
  ThreadId thread = kNone;
  StackId stack = kNone;
  WaitObjectId object = kNone;
  /// How many observations it stands for: 1, or more once merged. 0 marks a remainder taken from
  /// the kernel's counts, which is exact and never scaled.
  std::uint32_t count = 1;
  State state = State::running;
  StackEnd end = StackEnd::root;
  bool in_kernel = false;
  Cause cause = Cause::unknown;
  RegionPathId region = kNone;  // the regions of callsift.h that its thread was in
  /// The weight that one independent observation would have, if that is not `weight / count`. It is
  /// less for a long stretch that was seen whole, and more for samples that repeat each other.
  std::uint64_t grain = 0;

  bool operator==(const Sample&) const = default;
};

/// A wait that lies just before its time, and is no estimate.
inline bool is_whole_wait(const Sample& sample) {
  return sample.state == State::blocked && sample.count > 0 && sample.grain != 0 &&
         sample.grain < sample.weight;
}

/// What grows with a run's length, and so is read only for those who need it.
struct History {
  bool is_kept = false;
  std::vector<Link> links;
  std::vector<Turn> turns;
  std::vector<Sample> samples;   // of wall time, each with its time, if the profile's are merged
  bool has_path = false;         // the profile has been given the samples of its critical path
  std::uint64_t hand_overs = 0;  // on that

  bool operator==(const History&) const = default;
};

/// What profiling itself took.
struct OwnCost {
  std::uint64_t handler_ns = 0;  // includes `unwind_ns`
  std::uint64_t unwind_ns = 0;
  std::uint64_t recorder_ns = 0;

  bool operator==(const OwnCost&) const = default;
};

/// Where a program ran.
struct Machine {
  std::string host;
  std::string processor;
  std::string kernel;
  std::uint32_t cpus = 0;  // that the program was allowed at its start

  bool operator==(const Machine&) const = default;
};

/// Facts about the run as a whole.
struct Run {
  std::vector<std::string> command;
  std::int64_t started_unix_ns = 0;
  std::uint64_t duration_ns = 0;
  std::uint32_t frequency_hz = 0;  // the rate in effect
  bool stacks = true;
  bool switches = false;
  std::optional<int> exit_status;  // as a shell reports it; unknown under a bare preload
  bool finished = false;           // false while it grows, and if the recorder was killed
  OwnCost cost;
  bool sharing = false;  // samples have their registers
  int signal = 0;        // that killed the program, if one is known to have
  bool partial = false;  // some of the run's time or processes were left out, as by --duration
  std::optional<Machine> machine;
  /// How long the machine took for a fixed piece of work, on average while the program ran; 0 if
  /// that is not known.
  std::uint32_t probe_cycles = 0;
  std::uint64_t failed_children = 0;  // that ended, and not by `exit(0)`; known with the machine
  bool links = false;                 // it has those, and turns and traffic, where they were seen

  bool operator==(const Run&) const = default;
};

/// A call as a callgrind file states it.
struct StatedCall {
  SourceFrame site;  // its function is kNone for the root above all stacks
  std::uint64_t address = 0;
  FunctionId callee = kNone;
  std::uint64_t count = 0;
  std::uint64_t cost = 0;  // with all that the callee called

  bool operator==(const StatedCall&) const = default;
};

enum class ImportFormat : std::uint8_t { folded, callgrind };

/// What is known of another tool's file. Its samples have no time, and a count of 0.
struct Import {
  ImportFormat format = ImportFormat::folded;
  Metric metric;                    // what its costs count
  std::vector<std::string> events;  // all that a callgrind file offers

  bool operator==(const Import&) const = default;
};

struct Profile {
  Run run;
  Notes notes;
  std::vector<Module> modules;
  std::vector<Process> processes;
  std::vector<Mapping> mappings;
  std::vector<Thread> threads;
  std::vector<std::string> files;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<Stack> stacks;
  std::vector<WaitObject> wait_objects;
  std::vector<Sample> samples;
  std::vector<RegionPath> region_paths;
  std::vector<RegionPasses> regions;
  std::vector<StatedCall> calls;  // a callgrind file's, whose stacks are one frame deep
  std::optional<Import> import;   // none for a recording
  std::vector<JitFunction> jit_functions;
  DataAccesses accesses;
  std::vector<EventLoop> event_loops;
  std::vector<Traffic> traffic;
  History history;

  bool operator==(const Profile&) const = default;
};

/// Applies a change that keeps the samples' number and order to those of the History too.
template <typename Change>
Profile with_all_samples(Profile profile, const Change& change) {
  const std::vector<Sample> timed = std::move(profile.history.samples);
  profile.samples.insert(profile.samples.end(), timed.begin(), timed.end());
  profile = change(std::move(profile));
  profile.history.samples.assign(profile.samples.end() - std::ssize(timed), profile.samples.end());
  profile.samples.resize(profile.samples.size() - timed.size());
  return profile;
}

inline bool holds_only_calls(const Profile& profile) {
  return profile.import && profile.import->format == ImportFormat::callgrind;
}

}  // namespace callsift
