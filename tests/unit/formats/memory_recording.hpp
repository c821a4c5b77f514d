// A recording in memory, for tests to write and read back.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <sstream>
#include <string>

#include "formats/recording/reader.hpp"
#include "formats/recording/writer.hpp"
#include "profiler/os/descriptor.hpp"

namespace callsift {

inline Profile read_bytes(const std::string& bytes, SampleDetail detail = SampleDetail::each) {
  std::istringstream in(bytes);
  return read_recording(in, "test", detail);
}

struct MemoryRecording {
  Descriptor file{::memfd_create("recording", MFD_CLOEXEC)};
  RecordingWriter writer{file.get()};

  MemoryRecording() = default;
  explicit MemoryRecording(const Profile& profile) {
    const auto add_all = [&](const auto&... tables) {
      const auto add_table = [&](const auto& table) {
        for (const auto& entry : table) writer.add(entry);
      };
      (add_table(tables), ...);
    };
    add_all(profile.modules, profile.processes, profile.mappings, profile.threads,
            profile.locations, profile.stacks, profile.wait_objects, profile.samples,
            profile.history.links, profile.history.turns, profile.event_loops, profile.traffic);
    for (const Note& note : profile.notes) writer.add_note(note);
    writer.add_names(profile);
    writer.update(profile.run);
  }

  /// Flushes first.
  std::string bytes() {
    writer.flush();
    std::string all(::lseek(file.get(), 0, SEEK_CUR), '\0');
    if (::pread(file.get(), all.data(), all.size(), 0) < 0) throw_errno("pread");
    return all;
  }
};

}  // namespace callsift
