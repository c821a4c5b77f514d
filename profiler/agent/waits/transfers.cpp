#include "profiler/agent/waits/transfers.hpp"

#include <cstdio>

#include "profiler/agent/libc/patching.hpp"

namespace callsift::agent {
namespace {

// A call that was this quick did not sleep, whoever used the other end meanwhile. A large write
// takes long without sleeping.
constexpr std::uint64_t kQuickestReadThatSlept = std::uint64_t{1} << 11;
constexpr std::uint64_t kQuickestWriteThatSlept = std::uint64_t{1} << 16;

void count(protocol::Channel::Tallies& tallies, std::uint64_t tid, std::uint64_t bytes,
           std::uint64_t cycles) {
  std::uint64_t first = tallies.first_thread.load(std::memory_order_relaxed);
  if (first == tid || (first == 0 && tallies.first_thread.compare_exchange_strong(first, tid))) {
    add_in_one_step(tallies.of_first.calls, 1);
    add_in_one_step(tallies.of_first.bytes, bytes);
    add_in_one_step(tallies.of_first.cycles, cycles);
    return;
  }
  tallies.of_others.calls.fetch_add(1, std::memory_order_relaxed);
  tallies.of_others.bytes.fetch_add(bytes, std::memory_order_relaxed);
  tallies.of_others.cycles.fetch_add(cycles, std::memory_order_relaxed);
}

struct StreamFunction {
  const char* name;
  const char* shown_as;
  void* original = nullptr;
  void* shown = nullptr;
};
constinit std::array<StreamFunction, 3> stream_functions{
    {{"_IO_file_read", "read"}, {"_IO_file_write", "write"}, {"_IO_file_close", "close"}}};

template <std::size_t kIndex, WaitKind kKind>
Word on_stream(FILE* stream, Word buffer, Word size) {
  const StreamFunction& function = stream_functions[kIndex];
  const auto descriptor = static_cast<unsigned>(stream->_fileno);
  if (kKind == WaitKind::none) forget_descriptors(descriptor, descriptor);
  ThreadState* thread = kKind != WaitKind::none ? watched_thread() : nullptr;
  if (thread == nullptr)
    return reinterpret_cast<Word (*)(FILE*, Word, Word)>(function.original)(stream, buffer, size);
  const Asked call{function.original, reinterpret_cast<Word>(stream), buffer, size};
  return watch_transfer(*thread, call, kKind, descriptor, kCountIsResult, function.shown);
}

}  // namespace

Word watch_transfer(ThreadState& thread, const Asked& call, WaitKind kind, Word descriptor,
                    std::uint64_t bytes, const void* shown_as) {
  const auto number = static_cast<unsigned>(descriptor);
  const Opened file = opened(number);
  const bool reads = kind == WaitKind::reading;
  const bool has_partner = file.inbound != 0;
  const Post awaited = shared_post(reads ? file.inbound : file.outbound + 1);
  if (has_partner && thread.path.poll_ended_at != 0) explain_last_poll(thread, awaited);

  const CallSite site{.function = shown_as != nullptr ? shown_as : call.function,
                      .used = {kind, file.channel},
                      .descriptor = number};
  WatchedCall watched(thread, site);
  if (has_partner) {
    if (reads && !thread.path.was_woken_in_poll) watched.give_baton_back();
    pass_baton(thread, shared_post(reads ? file.inbound + 1 : file.outbound), watched.entry());
  }
  const Word result = call();
  if (!watched.stop()) return result;

  const bool has_failed = bytes == kCountIsResult ? static_cast<std::int64_t>(result) < 0
                                                  : static_cast<int>(result) != 0;
  const std::uint64_t moved = has_failed ? 0 : bytes == kCountIsResult ? result : bytes;
  protocol::Header& header = **process.shared;
  if (header.mode.load(std::memory_order_relaxed) == protocol::Mode::sampling) {
    const auto tally = static_cast<std::size_t>(kind) - static_cast<std::size_t>(WaitKind::reading);
    count(header.channels.entries[file.channel].tallies[tally], thread.tid, moved,
          watched.length());
  }
  watched.ended_by(file.cause);
  if (has_partner && !has_failed) {
    const bool may_have_slept =
        watched.length() >= (reads ? kQuickestReadThatSlept : kQuickestWriteThatSlept);
    const bool has_taken = may_have_slept && watched.take(awaited);
    // A reader that took the CPU made room too, but only before its work.
    if (!reads) watched.take_baton_back(has_taken ? time_passed(awaited) - 1 : 0);
  }
  watched.conclude(moved);
  return result;
}

void watch_streams() {
  constexpr std::size_t kEntries = 21;  // since glibc 2.1
  const std::array<void*, 3> ours{reinterpret_cast<void*>(on_stream<0, WaitKind::reading>),
                                  reinterpret_cast<void*>(on_stream<1, WaitKind::writing>),
                                  reinterpret_cast<void*>(on_stream<2, WaitKind::none>)};
  for (StreamFunction& function : stream_functions) {
    function.original = find_in_libc(function.name);
    function.shown = find_in_libc(function.shown_as);
  }
  for (const char* name : {"_IO_file_jumps", "_IO_wfile_jumps"}) {
    auto* table = static_cast<void**>(find_in_libc(name));
    for (void*& entry : std::span(table, table != nullptr ? kEntries : 0)) {
      const auto found = std::ranges::find(stream_functions, entry, &StreamFunction::original);
      if (entry == nullptr || found == stream_functions.end()) continue;
      overwrite_in_library(entry, ours[found - stream_functions.begin()]);
    }
  }
}

}  // namespace callsift::agent
