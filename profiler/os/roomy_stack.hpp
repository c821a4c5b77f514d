// Gives callsift's own code the usual 8 MiB of stack, however low `ulimit -s` is. The limit itself
// stays as it is, for the program to inherit.
#pragma once

#include <functional>

namespace callsift {

/// Runs `work`, which must not throw, in the calling thread.
void run_on_roomy_stack(const std::function<void()>& work);

}  // namespace callsift
