// Leads the calls that open parallel regions through the agent, by the callers' own slots in their
// global offset tables. An exported wrapper would have to guess which runtime the loader would have
// chosen, and would be found by programs that ask whether there is one. A slot already holds the
// loader's choice.
#pragma once

#include <atomic>
#include <cstdint>

#include "profiler/agent/openmp/entries.hpp"

namespace callsift::agent {

struct Hook {
  const RuntimeEntry* entry;
  std::atomic<std::uint64_t> function;  // 0 until a lazy slot is bound
  std::uint64_t* lazy_slot;
  std::uint64_t binder;  // what that slot held: the way into the loader
};

/// Where one hooked call is to go.
struct Destination {
  std::uint64_t function;
  bool may_follow = true;   // false where the call must arrive just as it was made
  bool is_unbound = false;  // the loader will overwrite the slot on the way
};

void hook_startup_modules();
/// From the `_init` of the module that holds this address.
void hook_module_at(std::uint64_t address);

Hook& hook_numbered(std::size_t number);
Destination destination_of(Hook& hook);
/// Once an unbound call has reached the runtime. Returns the function that the loader chose.
std::uint64_t hook_again(Hook& hook);

}  // namespace callsift::agent
