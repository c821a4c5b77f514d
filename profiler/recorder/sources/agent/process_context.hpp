// What all the slots of one process share.
#pragma once

#include "profiler/recorder/process/python/python_process.hpp"
#include "profiler/recorder/sink/thread_entry.hpp"
#include "profiler/recorder/sources/agent/access_log.hpp"
#include "profiler/recorder/sources/agent/copied_stacks.hpp"
#include "profiler/recorder/sources/agent/process_regions.hpp"
#include "profiler/recorder/sources/agent/waits/channel_log.hpp"
#include "profiler/recorder/sources/agent/waits/shared_by_all.hpp"

namespace callsift {

/// None for the agent's `none`, or a number that it never sends.
std::optional<WaitKind> kind_of(protocol::WaitKind kind);
/// Whether the agent names such an object by its entry in the table of channels.
bool is_channel(std::optional<WaitKind> kind);

struct ProcessContext {
  ProcessContext(Sink& into, protocol::Header& agents, Process process, pid_t pid_inside);

  /// Takes in what the agent has added to its log.
  void read_module_log();
  void write_traffic();
  /// As the agent names it. kNone for no kind.
  WaitObjectId wait_object(protocol::WaitKind kind, std::uint64_t address, std::uint64_t key);

  Sink& sink;
  protocol::Header& header;
  pid_t own_pid;  // differs inside a PID namespace
  AddressSpace space;
  AccessLog accesses{sink.journal, space};
  ProcessRegions regions{sink.journal, header, space};
  std::vector<MappedModule*> logged_modules;  // by the agent's index; some may be null
  CopiedStacks copied_stacks{space, header, logged_modules};
  PythonProcess python{sink, space};
  ChannelLog channels{sink.journal, space, header.channels};
  SharedByAll* shared = nullptr;  // with switches
  std::uint32_t log_read = 0;
  bool is_recording = false;
  bool may_follow_unseen_program = false;
  ThreadCounters main_thread_start;  // the kernel's counts run on through `exec`
};

}  // namespace callsift
