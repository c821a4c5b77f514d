// Works out who a joining process is, and from when it counts. It may have ended long ago, so this
// goes by what it has said, and not by /proc.
#pragma once

#include "profiler/recorder/sink/thread_entry.hpp"
#include "profiler/recorder/sources/agent/listener.hpp"

namespace callsift {

Process process_of(const Caller& caller);

/// What the kernel had counted for its first thread when `exec` was called, if an earlier program
/// has told us. Without `exec`, it counts from its birth, but from no earlier than `origin_ns`.
Books counts_at_start(const Caller& caller, const std::optional<protocol::ThreadCounts>& at_exec,
                      std::uint64_t origin_ns);

}  // namespace callsift
