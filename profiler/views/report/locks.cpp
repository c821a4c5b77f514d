#include "profiler/views/report/locks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <span>

#include "model/identities.hpp"
#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "profiler/analysis/waits/deadlocks.hpp"
#include "profiler/analysis/waits/lock_waits.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {
namespace {

constexpr std::size_t kFramesShown = 4;
constexpr std::size_t kStacksShown = 3;

struct Section {
  std::string_view heading;
  std::string_view releasers;
};

constexpr std::array kSections = {  // by WaitRole
    Section{"Contended locks", "Held, then released by"}, Section{"Barriers", "Kept waiting by"},
    Section{"Other futexes", "Woken by"},
    Section{"Waits for work or for an event, which are not contention", "Woken by"}};

class LockPrinter {
 public:
  LockPrinter(const Profile& profile, const ReportOptions& options, std::ostream& out)
      : profile_(profile), cells_{profile, options}, terminal_(terminal_of(out)), out_(out) {}

  void print_deadlock(const Deadlock& deadlock) {
    out_ << emphasized(fmt::format("Deadlock of {}:", counted(deadlock.size(), "thread")),
                       terminal_)
         << '\n';
    for (const DeadlockLink& link : deadlock) {
      const Thread& thread = profile_.threads[link.thread];
      print_line(fmt::format("  {} (tid {}) holds {} and waits for {}", thread.name,
                             tids_.labels[link.thread], object_name(link.holds),
                             object_name(link.wants)));
      print_stack("", program_frames(profile_, link.stack, kFramesShown));
    }
    out_ << '\n';
  }

  void print_section(const Section& section, std::span<const LockWaits> locks) {
    out_ << emphasized(fmt::format("{}:", section.heading), terminal_) << '\n';
    const std::size_t shown = std::min(locks.size(), cells_.options.limit);
    for (const LockWaits& lock : locks.first(shown)) {
      std::string text = fmt::format("{} {}: {} waited", lock.kind.title, lock_name(lock),
                                     time_text(lock.microseconds));
      if (lock.waits > 0) text += " in " + counted(lock.waits, "wait");
      out_ << '\n';
      print_paragraph(printable(text + ", by " + counted(lock.threads, "thread")), out_);
      print_stacks("Waited in", lock.waiters);
      print_stacks(lock.kind.word.starts_with("openmp") ? "Meanwhile the only thread at work was in"
                                                        : section.releasers,
                   lock.releasers);
      print_stacks("Held while blocked in", lock.blocked_holders);
      print_stacks("Held by another process, in", lock.foreign_holders);
      if (lock.kind.role == WaitRole::lock && lock.releasers.empty() &&
          lock.blocked_holders.empty() && lock.foreign_holders.empty()) {
        print_line("  Its holder was not seen.");
      }
    }
    if (shown < locks.size()) {
      out_ << fmt::format("\n... and {} more; --limit 0 shows all.\n",
                          count_text(locks.size() - shown));
    }
    out_ << '\n';
  }

 private:
  std::string with_process(const std::string& name, WaitObjectId id) const {
    if (profile_.processes.size() == 1) return name;
    const ProcessId process = profile_.wait_objects[id].process;
    return fmt::format("{} (pid {})", name, pids_.labels[process]);
  }

  std::string object_name(WaitObjectId id) const {
    const WaitObject& object = profile_.wait_objects[id];
    return with_process(
        object.symbol.empty() ? fmt::format("{:#x}", object.address) : object.symbol, id);
  }

  std::string lock_name(const LockWaits& lock) const {
    if (lock.identity == LockIdentity::one) return object_name(lock.object);
    return with_process(lock.identity == LockIdentity::crowd
                            ? fmt::format("at {} or more addresses", count_text(lock.objects))
                            : "at an unknown address",
                        lock.object);
  }

  void print_line(const std::string& text) {
    const std::string line = printable(text);
    const bool is_cut = terminal_.columns && !cells_.options.full_names;
    out_ << (is_cut ? shorten(line, terminal_.columns.value_or(0), Keep::start) : line) << '\n';
  }

  void print_stack(const std::string& amount, const ProgramFrames& stack) {
    for (const SourceFrame& frame : stack.frames) {
      const bool is_first = &frame == &stack.frames.front();
      std::string text = is_first ? fmt::format("{:>12}  ", amount) : fmt::format("{:16}from ", "");
      text += cells_.name(frame.function);
      if (frame.file != kNone) text += "  " + cells_.place(frame.file, frame.line);
      if (is_first && stack.call != kNone) text += ", calling " + cells_.name(stack.call);
      if (stack.deeper && &frame == &stack.frames.back()) text += " ...";
      print_line(text);
    }
  }

  void print_stacks(std::string_view heading, std::span<const StackShare> shares) {
    if (shares.empty()) return;
    print_line(fmt::format("  {}:", heading));
    const std::size_t shown = std::min(shares.size(), kStacksShown);
    for (const StackShare& share : shares.first(shown)) {
      print_stack(time_text(share.microseconds), share.stack);
    }
    if (shown == shares.size()) return;
    std::uint64_t rest = 0;
    for (const StackShare& share : shares.subspan(shown)) rest += share.microseconds;
    print_line(fmt::format("{:>12}  {}, which --json lists", time_text(rest),
                           counted(shares.size() - shown, "other stack")));
  }

  const Profile& profile_;
  Identities pids_ = process_identities(profile_);
  Identities tids_ = thread_identities(profile_);
  Cells cells_;
  Terminal terminal_;
  std::ostream& out_;
};

void print_other_waits(const Profile& profile, std::ostream& out) {
  std::uint64_t elsewhere_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state == State::blocked && sample.object == kNone) elsewhere_ns += sample.weight;
  }
  if (to_microseconds(elsewhere_ns) == 0) return;
  print_paragraph(fmt::format("Threads were blocked for {} on no known object: in sleeps, in I/O, "
                              "or unplaced. See --metric blocked --bottom-up.",
                              time_text(to_microseconds(elsewhere_ns))),
                  out);
}

}  // namespace

void print_locks(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  LockPrinter printer(profile, options, out);
  for (const Deadlock& deadlock : find_deadlocks(profile)) printer.print_deadlock(deadlock);
  const std::vector<LockWaits> locks = lock_waits(profile, kFramesShown);
  if (locks.empty() || locks.front().kind.role != WaitRole::lock) {
    const bool may_be_locks = std::ranges::any_of(
        locks, [](const LockWaits& lock) { return lock.kind.role == WaitRole::unknown; });
    out << (may_be_locks ? "No lock of a known kind was waited for, but a futex below may be one."
                         : "No thread was seen waiting for a lock.")
        << "\n\n";
  }
  for (auto first = locks.begin(); first != locks.end();) {
    const WaitRole role = first->kind.role;
    const auto end = std::find_if(first, locks.end(),
                                  [&](const LockWaits& lock) { return lock.kind.role != role; });
    printer.print_section(kSections.at(static_cast<std::size_t>(role)), {first, end});
    first = end;
  }
  print_other_waits(profile, out);
}

}  // namespace callsift
