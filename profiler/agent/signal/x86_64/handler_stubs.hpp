// Stands between the kernel and each handler of the program's that it would otherwise run on our
// alternate stack, or whose return would set that stack. A stub means one handler and mask for
// good, so one that is saved, restored or chained to behind our back still does what it did.
#pragma once

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

/// What the kernel is to be given in place of `action`. It is the same if no stub is needed or
/// left.
KernelAction through_stub(const KernelAction& action);

/// The reverse.
KernelAction without_stub(const KernelAction& action);

}  // namespace callsift::agent
