// Reads a process's Python threads from outside, without stopping them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "cpython/frame_reader.hpp"
#include "profiler/recorder/process/python/code_places.hpp"
#include "profiler/recorder/process/python/python_process.hpp"
#include "profiler/recorder/process/python/remote_memory.hpp"
#include "profiler/recorder/process/python/script_stack.hpp"

namespace callsift {

/// Each reading gives nothing unless the process has `found` a runtime, and the thread has frames.
class RemotePython {
 public:
  explicit RemotePython(PythonProcess& process) : process_(process) {}

  /// The caller must make sure afterwards that the thread has not run.
  std::optional<ScriptStack> read_blocked(Task task);
  /// Likewise that the call has not ended. `task` is any thread of the process.
  std::optional<ScriptStack> read_caller(Task task, cpython::Caller caller);

  /// Only the frames that stay for some microseconds. `native` is filled from `address` meanwhile,
  /// or with zeros.
  std::optional<ScriptStack> read_running(Task task, std::uint64_t address = 0,
                                          std::span<std::uint64_t> native = {});

  /// Who holds the GIL, a part of which `waiter` awaits: as its own process numbers it, or 0.
  pid_t gil_holder(Task waiter, std::uint64_t awaited);

  /// Of all code that any reading has met.
  const CodePlaces& places() const { return places_; }
  LocationId location(std::uint64_t code, std::uint32_t offset) {
    return process_.location({code, offset, cpython::Frame::Kind::function});
  }

 private:
  struct Chain {
    std::vector<cpython::Frame> frames;  // outermost first
    std::vector<cpython::Home> homes;
    bool is_cut = false;
  };
  struct Thread {
    pid_t own_tid = 0;
    std::uint64_t pthread = 0;
  };

  const cpython::Layout& layout() const { return *cpython::layout_of(process_.found()->minor); }
  bool list_threads();
  bool is_current(std::uint64_t state);
  /// From `frame`, or if that is 0 from the current one.
  Chain read_chain(std::uint64_t state, std::uint64_t frame = 0);
  std::pair<std::uint64_t, Chain> first_chain(Task task);
  std::uint64_t identify(std::uint64_t code);
  /// Returns the address of its first instruction.
  std::uint64_t note_place(std::uint64_t code, std::uint64_t identity);
  ScriptStack name(const Chain& chain);

  PythonProcess& process_;
  RemoteMemory memory_;
  CodePlaces places_;
  std::uint64_t code_type_ = 0;
  std::map<std::uint64_t, Thread> threads_;  // by state
  std::map<pid_t, pid_t> own_tids_;
  std::uint64_t listing_due_ns_ = 0;
  std::uint64_t gil_ = 0;
};

}  // namespace callsift
