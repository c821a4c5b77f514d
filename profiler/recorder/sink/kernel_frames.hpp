// Enters addresses in the kernel's code as locations, and names them from /proc/kallsyms.
#pragma once

#include <cstdint>

#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

class KernelFrames {
 public:
  explicit KernelFrames(Journal& journal) : journal_(journal) {}

  LocationId location(LocationKind kind, std::uint64_t address);
  /// Writes the names of the locations that are new since the last time.
  void checkpoint();

 private:
  Journal& journal_;
};

}  // namespace callsift
