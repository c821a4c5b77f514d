// Turns the signals that end a recording into a descriptor, for a recorder with no child to pass
// them to.
#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>

#include "profiler/os/descriptor.hpp"

namespace callsift {

inline Descriptor listen_for(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

}  // namespace callsift
