#include "profiler/recorder/process/python/remote_python.hpp"

#include <algorithm>

#include "cpython/code_reader.hpp"
#include "cpython/text.hpp"
#include "cpython/threads.hpp"
#include "profiler/recorder/process/python/x86_64/thread_numbers.hpp"

namespace callsift {
namespace {

using cpython::Frame;
using cpython::value_at;

bool is_function(const Frame& frame) { return frame.kind == Frame::Kind::function; }

/// How many outer frames the two share. Only the last of those may be at another instruction.
std::size_t shared_depth(std::span<const Frame> one, std::span<const Frame> other) {
  const auto [mine, theirs] = std::ranges::mismatch(one, other);
  const bool has_moved = mine != one.end() && theirs != other.end() && is_function(*mine) &&
                         is_function(*theirs) && mine->word == theirs->word;
  return mine - one.begin() + (has_moved ? 1 : 0);
}

}  // namespace

// False if it is not due: a thread that cannot be found must not have many others read each time.
bool RemotePython::list_threads() {
  constexpr std::uint64_t kRestsForEachListing = 20;
  const std::uint64_t began_ns = monotonic_ns();
  if (began_ns < listing_due_ns_) return false;
  threads_.clear();
  own_tids_.clear();
  for (const std::uint64_t state : cpython::thread_states(memory_, *process_.found())) {
    const std::uint64_t pthread = value_at(memory_, state + layout().lists.pthread);
    threads_[state] = {number_of_thread(memory_, pthread), pthread};
  }
  listing_due_ns_ = began_ns + (monotonic_ns() - began_ns) * kRestsForEachListing;
  return true;
}

bool RemotePython::is_current(std::uint64_t state) {
  const auto found = threads_.find(state);
  return found != threads_.end() &&
         value_at(memory_, state + layout().lists.pthread) == found->second.pthread;
}

RemotePython::Chain RemotePython::read_chain(std::uint64_t state, std::uint64_t frame) {
  static std::array<Frame, cpython::kMaxFrames> room;
  static std::array<cpython::Home, cpython::kMaxFrames> homes;
  memory_.forget_changing();
  cpython::FrameReader reader(memory_, layout(), code_type_, room, homes.data());
  const auto [depth, is_cut] = frame != 0 ? reader.read_from({state, frame}) : reader.read(state);
  const auto count = static_cast<std::ptrdiff_t>(depth);
  return {{room.rend() - count, room.rend()}, {homes.rend() - count, homes.rend()}, is_cut};
}

// A thread may have several states: one that it has made for a child has no frames yet.
std::pair<std::uint64_t, RemotePython::Chain> RemotePython::first_chain(Task task) {
  constexpr int kTries = 4;  // a chain that changes while it is read is often unsound
  if (process_.found() == nullptr) return {};
  memory_.begin(task);
  for (int tried = 0; tried < kTries; ++tried) {
    const auto [own_tid, is_new] = own_tids_.try_emplace(task.tid);
    if (is_new) own_tid->second = own_number(task);
    for (const auto& [state, thread] : threads_) {
      if (thread.own_tid != own_tid->second || !is_current(state)) continue;
      if (Chain chain = read_chain(state); !chain.frames.empty()) return {state, std::move(chain)};
    }
    if (tried == kTries / 2) list_threads();
  }
  return {};
}

std::uint64_t RemotePython::identify(std::uint64_t code) {
  cpython::CodeReader reader(memory_, layout());
  const std::uint64_t identity = reader.identity_of(code);
  if (process_.has_code(identity)) return identity;
  const auto bytes_of = [&](const cpython::Extent& extent) {
    std::string bytes(extent.size, '\0');
    return memory_.copy(extent.address, bytes.data(), bytes.size()) ? bytes : "";
  };
  const cpython::CodeParts parts = reader.parts_of(code);
  process_.add_code(identity, {cpython::to_utf8(bytes_of(parts.name), parts.name.width),
                               cpython::to_utf8(bytes_of(parts.file), parts.file.width),
                               bytes_of(parts.lines), parts.first_line, layout().minor});
  return identity;
}

std::uint64_t RemotePython::note_place(std::uint64_t code, std::uint64_t identity) {
  constexpr std::uint64_t kLargest = 16 << 20;
  const auto word_at = [&](std::uint64_t address) {
    const std::byte* bytes = memory_.view_lasting(address, 8);
    return bytes != nullptr ? cpython::field(bytes, 0) : 0;
  };
  std::uint64_t first = code + layout().code.instructions;
  std::uint64_t size = 2 * word_at(code + cpython::kSizeOffset);
  if (layout().minor < 11) {
    const std::uint64_t bytes = word_at(first);
    first = bytes + cpython::kBytesOffset;
    size = word_at(bytes + cpython::kSizeOffset);
  }
  const bool may_share = layout().minor == 10;
  if (size < kLargest) places_.add(identity, may_share ? code : 0, first, size, monotonic_ns());
  return first;
}

ScriptStack RemotePython::name(const Chain& chain) {
  ScriptStack stack{.is_cut = chain.is_cut};
  for (std::size_t index = 0; index < chain.frames.size(); ++index) {
    const Frame& frame = chain.frames[index];
    ScriptStack::Entry& entry = stack.entries.emplace_back(ScriptStack::Entry{frame.kind});
    if (!is_function(frame)) continue;
    entry.code = identify(frame.word);
    entry.location = location(entry.code, frame.offset);
    entry.home = chain.homes[index];
    const std::uint64_t first = note_place(frame.word, entry.code);
    if (frame.offset != cpython::kNowhere) entry.instruction = first + frame.offset;
  }
  return stack;
}

std::optional<ScriptStack> RemotePython::read_blocked(Task task) {
  const Chain chain = first_chain(task).second;
  return chain.frames.empty() ? std::nullopt : std::optional(name(chain));
}

std::optional<ScriptStack> RemotePython::read_caller(Task task, cpython::Caller caller) {
  if (process_.found() == nullptr || caller.frame == 0) return std::nullopt;
  memory_.begin(task);
  const Chain chain = read_chain(caller.thread, caller.frame);
  return chain.frames.empty() ? std::nullopt : std::optional(name(chain));
}

// One pass takes several system calls, so it may join a function to a line that its caller reached
// later. Three passes hardly ever agree on such a stack.
std::optional<ScriptStack> RemotePython::read_running(Task task, std::uint64_t address,
                                                      std::span<std::uint64_t> native) {
  constexpr std::size_t kPasses = 3, kMostPasses = 12, kWatchedFrames = 8;
  const auto [state, first] = first_chain(task);
  if (first.frames.empty()) return std::nullopt;
  // Code that `exec` makes may be freed, and other code take its place, before it is named.
  std::map<std::uint64_t, std::uint64_t> identities;
  const auto watch = [&](const std::vector<Frame>& frames) {
    for (const Frame& frame : std::span(frames).last(std::min(frames.size(), kWatchedFrames))) {
      if (!is_function(frame) || identities.contains(frame.word)) continue;
      note_place(frame.word, identities[frame.word] = identify(frame.word));
    }
  };
  watch(first.frames);

  std::vector<Chain> passes;
  for (std::size_t tried = 0; tried < kMostPasses && passes.size() < kPasses; ++tried) {
    Chain chain = read_chain(state);
    // Before 3.11, a frame that has just returned looks like a root.
    if (!passes.empty() && shared_depth(chain.frames, passes.front().frames) < 2) {
      if (chain.frames.size() <= passes.front().frames.size()) continue;
      passes.clear();
    }
    if (chain.frames.empty()) continue;
    passes.push_back(std::move(chain));
    if (passes.size() == 1 && !memory_.copy(address, native.data(), native.size_bytes()))
      std::ranges::fill(native, 0);
  }
  if (passes.size() < kPasses) return std::nullopt;

  Chain kept = passes.front();
  for (const Chain& pass : passes) watch(pass.frames);
  std::size_t depth = kept.frames.size();
  for (const Chain& pass : passes) depth = std::min(depth, shared_depth(kept.frames, pass.frames));
  memory_.begin(task);
  const auto is_replaced = [&](const Frame& frame) {
    const auto known = is_function(frame) ? identities.find(frame.word) : identities.end();
    return known != identities.end() && known->second != identify(frame.word);
  };
  const std::span shared = std::span(kept.frames).first(depth);
  depth = std::ranges::find_if(shared, is_replaced) - shared.begin();
  while (depth > 0 && !is_function(kept.frames[depth - 1])) --depth;
  if (depth == 0) return std::nullopt;
  kept.frames.resize(depth);

  ScriptStack stack = name(kept);
  const auto add_callees = [&](std::span<const Frame> frames) {
    if (shared_depth(frames, kept.frames) < depth) return;
    for (const Frame& frame : frames.subspan(depth)) {
      const auto known = is_function(frame) ? identities.find(frame.word) : identities.end();
      if (known != identities.end()) stack.brief_callees.push_back(known->second);
    }
  };
  add_callees(first.frames);
  for (const Chain& pass : passes) add_callees(pass.frames);
  stack.is_steady =
      std::ranges::all_of(passes, [&](const Chain& pass) { return pass.frames == kept.frames; });
  return stack;
}

pid_t RemotePython::gil_holder(Task waiter, std::uint64_t awaited) {
  if (process_.found() == nullptr) return 0;
  memory_.begin(waiter);
  if (gil_ == 0) {
    gil_ = cpython::gil_round(memory_, awaited, cpython::thread_states(memory_, *process_.found()));
  }
  const std::uint64_t state = gil_ != 0 ? cpython::holder_of(memory_, gil_) : 0;
  const bool is_known = state != 0 && (is_current(state) || (list_threads() && is_current(state)));
  return is_known ? threads_[state].own_tid : 0;
}

}  // namespace callsift
