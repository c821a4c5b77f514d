// Decides which descriptors the recorder may keep open. There are as many to want as the program
// has threads, processes and files, and the hard limit may be 1,024.
#pragma once

#include <sys/resource.h>

#include <cstdint>

#include "profiler/os/descriptor.hpp"

namespace callsift {

/// What keeping one is good for, as the eighths of the limit that may be in use for it to be kept.
/// The rest is for those that are closed again at once.
enum class Worth : std::uint8_t {
  saves_time = 2,       // it can be opened again for each use
  watches_process = 4,  // there is a slower or less sure way
  outlives_file = 6,    // the file can be opened by its path, unless it is deleted or rebuilt
};

/// The kernel hands out the lowest free number, so that tells how many are in use.
inline bool can_keep(const Descriptor& descriptor, Worth worth) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return descriptor &&
         static_cast<rlim_t>(descriptor.get()) < files.rlim_cur / 8 * static_cast<rlim_t>(worth);
}

inline Descriptor kept_if_spare(Descriptor descriptor, Worth worth) {
  return can_keep(descriptor, worth) ? std::move(descriptor) : Descriptor();
}

}  // namespace callsift
