#include "model/signals.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace callsift {

std::string signal_name(int number) {
  // glibc has these only from 2.32.
  constexpr std::array kNames = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
  if (number < 1 || number > std::ssize(kNames)) return "signal " + std::to_string(number);
  return std::string("SIG") + kNames.at(number - 1);
}

bool is_violent(int signal) {
  constexpr std::array kViolent = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE,  SIGABRT,
                                   SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ, SIGKILL};
  return std::ranges::count(kViolent, signal) != 0;
}

}  // namespace callsift
