// The view of locks: deadlocks, then each object with who waited and who made them wait.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/identities.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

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
  LockPrinter(const Cells& cells, std::ostream& out)
      : profile_(cells.profile), cells_(cells), terminal_(terminal_of(out)), out_(out) {}

  void print_deadlock(const Deadlock& deadlock) {
    out_ << emphasized(fmt::format("Deadlock of {}:", counted(deadlock.size(), "thread")),
                       terminal_)
         << '\n';
    for (const DeadlockLink& link : deadlock) {
      const Thread& thread = profile_.threads[link.thread];
      print_line(fmt::format("  {} (tid {}) holds {} and waits for {}", thread.name,
                             tids_.labels[link.thread], object_name(link.holds),
                             object_name(link.wants)));
      cells_.print_stack("", link.stack, out_);
    }
    out_ << '\n';
  }

  void print_section(const Section& section, std::span<const LockWaits> locks) {
    out_ << emphasized(fmt::format("{}:", section.heading), terminal_) << '\n';
    const std::size_t shown = std::min(locks.size(), cells_.options.limit);
    for (const LockWaits& lock : locks.first(shown)) {
      is_between_processes_ =
          profile_.wait_objects[lock.object].is_shared || !lock.foreign_holders.empty();
      const bool is_gil = lock.kind.word == "gil";
      const std::string title(lock.kind.title);
      std::string text =
          fmt::format("{}: {} waited",
                      is_gil ? with_process(title, lock.object) : title + " " + lock_name(lock),
                      time_text(lock.microseconds));
      if (lock.waits > 0) text += " in " + counted(lock.waits, "wait");
      out_ << '\n';
      print_paragraph(printable(text + ", by " + counted(lock.threads, "thread")), out_);
      print_stacks("Waited in", lock.waiters);
      print_stacks(lock.kind.word.starts_with("openmp") ? "Meanwhile the only thread at work was in"
                   : is_gil                             ? "Held by"
                                                        : section.releasers,
                   lock.releasers);
      print_stacks("Held while blocked in", lock.blocked_holders);
      print_stacks(lock.kind.word == "file_lock" ? "Held in" : "Held by another process, in",
                   lock.foreign_holders);
      if (lock.kind.role == WaitRole::lock && lock.releasers.empty() &&
          lock.blocked_holders.empty() && lock.foreign_holders.empty()) {
        print_line("  Its holder was not seen.");
      }
    }
    if (shown < locks.size()) out_ << '\n' << more_rows_text(locks.size() - shown) << '\n';
    out_ << '\n';
  }

 private:
  std::string with_process(const std::string& name, WaitObjectId id) const {
    if (profile_.processes.size() == 1 || profile_.wait_objects[id].is_shared) return name;
    const ProcessId process = profile_.wait_objects[id].process;
    return fmt::format("{} (pid {})", name, pids_.labels[process]);
  }

  std::string object_name(WaitObjectId id) const {
    const WaitObject& object = profile_.wait_objects[id];
    if (!object.name.empty()) return object.name;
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

  void print_line(const std::string& text) { cells_.print_line(text, out_); }

  // For a lock that processes share, which of them these were.
  void print_processes(const std::set<ProcessId>& processes) {
    constexpr std::size_t kListed = 6;
    std::vector<std::string> listed;
    for (const ProcessId process : processes) {
      listed.push_back(listed.size() < kListed ? pids_.labels[process] : "...");
      if (listed.size() > kListed) break;
    }
    print_line(fmt::format("{:16}in {} (pid {})", "",
                           profile_.processes[*processes.begin()].program(),
                           fmt::join(listed, ", ")));
  }

  void print_stacks(std::string_view heading, std::span<const StackShare> shares) {
    if (shares.empty()) return;
    print_line(fmt::format("  {}:", heading));
    const std::size_t shown = std::min(shares.size(), kStacksShown);
    for (const StackShare& share : shares.first(shown)) {
      cells_.print_stack(time_text(share.microseconds), share.stack, out_);
      if (is_between_processes_ && !share.processes.empty()) print_processes(share.processes);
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
  bool is_between_processes_ = false;  // the lock that is being printed
};

constexpr std::array kRoles = {"lock", "barrier", "unknown", "idle"};  // by WaitRole
constexpr std::array kIdentities = {"one", "unknown", "crowd"};        // by LockIdentity

Json object_json(const Profile& profile, WaitObjectId id) {
  const WaitObject& object = profile.wait_objects[id];
  const Process& process = profile.processes[object.process];
  return {{"symbol", or_null(object.symbol)},
          {"name", or_null(object.name)},
          {"address", fmt::format("{:#x}", object.address)},
          {"pid", process.pid},
          {"rank", or_null(process.rank)}};
}

Json shares_json(const Cells& cells, const std::vector<StackShare>& shares, bool with_waits) {
  Json rows = Json::array();
  for (const StackShare& share : shares) {
    Json row = {{"time", share.microseconds}};
    if (with_waits) row["waits"] = share.waits;
    row.update(cells.stack_json(share.stack));
    row["pids"] = Json::array();
    for (const ProcessId id : share.processes)
      row["pids"].push_back(cells.profile.processes[id].pid);
    rows.push_back(std::move(row));
  }
  return rows;
}

Json deadlock_json(const Cells& cells, const Deadlock& deadlock) {
  const Profile& profile = cells.profile;
  Json links = Json::array();
  for (const DeadlockLink& link : deadlock) {
    Json row = {{"thread", profile.threads[link.thread].name},
                {"tid", profile.threads[link.thread].tid},
                {"holds", object_json(profile, link.holds)},
                {"waits_for", object_json(profile, link.wants)}};
    row.update(cells.stack_json(link.stack));
    links.push_back(std::move(row));
  }
  return links;
}

}  // namespace

void print_text(const Cells& cells, const Locks& found, std::ostream& out) {
  LockPrinter printer(cells, out);
  for (const Deadlock& deadlock : found.deadlocks) printer.print_deadlock(deadlock);
  const std::vector<LockWaits>& locks = found.locks;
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
  if (found.elsewhere_us == 0) return;
  print_paragraph(fmt::format("Threads were blocked for {} on no known object: in sleeps, in I/O, "
                              "or unplaced. See --metric blocked --bottom-up.",
                              time_text(found.elsewhere_us)),
                  out);
}

void add_json(const Cells& cells, const Locks& found, Json& document) {
  Json& deadlocks = document["deadlocks"] = Json::array();
  for (const Deadlock& deadlock : found.deadlocks) {
    deadlocks.push_back(deadlock_json(cells, deadlock));
  }
  Json& rows = document["locks"] = Json::array();
  std::array<std::size_t, kRoles.size()> listed{};
  for (const LockWaits& lock : found.locks) {
    const auto role = static_cast<std::size_t>(lock.kind.role);
    if (listed.at(role)++ >= cells.options.limit) continue;
    Json row = object_json(cells.profile, lock.object);
    if (lock.identity != LockIdentity::one) row["symbol"] = nullptr;
    std::vector<StackShare> holders = lock.releasers;
    holders.insert(holders.end(), lock.foreign_holders.begin(), lock.foreign_holders.end());
    std::ranges::stable_sort(holders, std::greater(), &StackShare::microseconds);
    row.update({{"identity", kIdentities.at(static_cast<std::size_t>(lock.identity))},
                {"objects", lock.objects},
                {"kind", lock.kind.word},
                {"role", kRoles.at(role)},
                {"time", lock.microseconds},
                {"waits", lock.waits},
                {"threads", lock.threads},
                {"waiters", shares_json(cells, lock.waiters, true)},
                {"holders", shares_json(cells, holders, false)},
                {"blocked_holders", shares_json(cells, lock.blocked_holders, false)}});
    rows.push_back(std::move(row));
  }
}

}  // namespace callsift
