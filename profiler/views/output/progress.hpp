// Shows on a terminal that long work is still going on.
#pragma once

#include <string>
#include <thread>

namespace callsift {

/// Once it has lived for a second, keeps a line on standard error, if that is a terminal, and
/// clears it at the end. Print nothing else meanwhile.
class Progress {
 public:
  explicit Progress(std::string activity);  // "Reading run.callsift"

 private:
  std::jthread ticker_;
};

}  // namespace callsift
