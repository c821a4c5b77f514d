// Appends to a recording, as docs/recording-format.md specifies it.
#pragma once

#include <memory>
#include <string_view>

#include "model/profile.hpp"
#include "model/sample_variance.hpp"

namespace callsift {

/// Gathers entries in memory until `flush`. Each `add` returns the index that the entry will have
/// in the profile, and may only refer to entries added before it.
class RecordingWriter {
 public:
  enum class Start : std::uint8_t { empty_file, after_earlier_chunks };

  /// Starts a recording in an empty file. The caller keeps `descriptor` open.
  /// Writes the file's header at once, and so throws as `flush` does.
  /// After earlier chunks, it can add only names.
  explicit RecordingWriter(int descriptor, Start start = Start::empty_file);
  ~RecordingWriter();

  /// The file then never grows past `bytes`: samples are the first to be dropped, and names are
  /// stored whole or not at all.
  void limit_size(std::uint64_t bytes);
  /// Whether that has begun.
  bool is_full() const;

  ModuleId add(const Module& module);
  ProcessId add(const Process& process);
  ThreadId add(const Thread& thread);
  LocationId add(const Location& location);  // without its `frames`
  StackId add(const Stack& stack);
  WaitObjectId add(const WaitObject& object);  // without its `symbol`
  void add(const Mapping& mapping);
  RegionPathId add(const RegionPath& path);
  std::uint32_t add(const RegionPasses& passes);
  void add(const Sample& sample);
  std::uint32_t add(const AccessSite& site);
  void add(const DataAccess& sample, const GeneralRegisters& registers);  // without its `address`
  void add(const MemoryArea& area);
  void add(const JitFunction& function);
  void add(const Link& link);
  void add(const Turn& turn);
  /// These two replace an earlier one for the same thread, or object.
  void add(const EventLoop& loop);
  void add(const Traffic& traffic);
  /// Replaces the name of the process.
  void add_title(ProcessId process, std::string_view title);
  void add_note(const Note& note);

  /// Replace what was written earlier.
  void revise_note(std::uint32_t topic, Note note);
  void update(const Run& run);
  void update(ThreadId id, const Thread& thread);
  void update(std::uint32_t id, const RegionPasses& passes);

  /// Tells readers to multiply the weights of one thread's observed samples in one state.
  /// A later factor replaces an earlier one.
  void scale(ThreadId thread, State state, double factor);
  /// The same for its running samples, with those in the kernel apart.
  void scale_running(ThreadId thread, Correction user, Correction kernel);

  /// Stores the names of `named`, which was read from this recording: its files, its functions,
  /// each location's frames and each wait object's symbol. They replace any stored earlier, and
  /// `notes`, on what could not be named, replace the notes stored with those.
  void add_names(const Profile& named, const Notes& notes = {});

  /// Writes all that was gathered. Throws std::system_error; the file so far stays readable.
  void flush();

 private:
  struct Pending;
  std::unique_ptr<Pending> pending_;
};

/// Writes a whole profile into an empty file. Throws as `flush` does.
void write_recording(const Profile& named, int descriptor);

}  // namespace callsift
