#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

constinit ProcessState process;
constinit thread_local ThreadLocal this_thread;

}  // namespace callsift::agent
