#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <nlohmann/json.hpp>

#include "profiler/analysis/waits/deadlocks.hpp"
#include "profiler/analysis/waits/lock_waits.hpp"
#include "profiler/views/output/json_document.hpp"
#include "profiler/views/report/locks.hpp"

namespace callsift {
namespace {

constexpr std::array kRoles = {"lock", "barrier", "unknown", "idle"};  // by WaitRole
constexpr std::array kIdentities = {"one", "unknown", "crowd"};        // by LockIdentity

Json object_json(const Profile& profile, WaitObjectId id) {
  const WaitObject& object = profile.wait_objects[id];
  const Process& process = profile.processes[object.process];
  return {{"symbol", object.symbol.empty() ? Json() : Json(object.symbol)},
          {"address", fmt::format("{:#x}", object.address)},
          {"pid", process.pid},
          {"rank", process.rank.empty() ? Json() : Json(process.rank)}};
}

Json stack_json(const Profile& profile, const ProgramFrames& stack) {
  Json frames = Json::array();
  for (const SourceFrame& frame : stack.frames) frames.push_back(frame_json(profile, frame));
  return {{"function", frames.front()["name"]},
          {"call", stack.call == kNone ? Json() : Json(profile.functions[stack.call].name)},
          {"stack", std::move(frames)}};
}

Json shares_json(const Profile& profile, const std::vector<StackShare>& shares, bool with_waits) {
  Json rows = Json::array();
  for (const StackShare& share : shares) {
    Json row = {{"time", share.microseconds}};
    if (with_waits) row["waits"] = share.waits;
    row.update(stack_json(profile, share.stack));
    rows.push_back(std::move(row));
  }
  return rows;
}

Json deadlock_json(const Profile& profile, const Deadlock& deadlock) {
  Json links = Json::array();
  for (const DeadlockLink& link : deadlock) {
    Json row = {{"thread", profile.threads[link.thread].name},
                {"tid", profile.threads[link.thread].tid},
                {"holds", object_json(profile, link.holds)},
                {"waits_for", object_json(profile, link.wants)}};
    row.update(stack_json(profile, program_frames(profile, link.stack, kAllRows)));
    links.push_back(std::move(row));
  }
  return links;
}

}  // namespace

void print_locks_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  Json document = start_document(profile, Metric::blocked);
  Json& deadlocks = document["deadlocks"] = Json::array();
  for (const Deadlock& deadlock : find_deadlocks(profile)) {
    deadlocks.push_back(deadlock_json(profile, deadlock));
  }
  Json& rows = document["locks"] = Json::array();
  std::array<std::size_t, kRoles.size()> listed{};
  for (const LockWaits& lock : lock_waits(profile)) {
    const auto role = static_cast<std::size_t>(lock.kind.role);
    if (listed.at(role)++ >= options.limit) continue;
    Json row = object_json(profile, lock.object);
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
                {"waiters", shares_json(profile, lock.waiters, true)},
                {"holders", shares_json(profile, holders, false)},
                {"blocked_holders", shares_json(profile, lock.blocked_holders, false)}});
    rows.push_back(std::move(row));
  }
  print_document(document, out);
}

}  // namespace callsift
