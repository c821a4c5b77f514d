#include "profiler/recorder/rules/x86_64/callees.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>
#include <vector>

namespace callsift::inference {

bool Callees::is_dead_end(std::uint64_t address) const {
  return std::ranges::binary_search(code_.landmarks.dead_ends, address);
}

Returns Callees::returns(const Step& call, std::uint64_t next, int depth) {
  constexpr int kDeepest = 8;
  const Step behind = code_.at(next);
  if (behind.is_landing || behind.flow >= Flow::trap || code_.is_entry(next)) return Returns::never;
  if (behind.is_padding && code_.at((next + 15) / 16 * 16).begins_frame()) return Returns::never;
  if (call.flow == Flow::computed_call) {
    const bool may_end_function = next % 16 == 0 || behind.is_padding || behind.begins_frame();
    return may_end_function ? Returns::perhaps : Returns::surely;
  }
  // A call of the next instruction only pushes its address.
  if (is_dead_end(call.target) || call.target == next) return Returns::never;
  if (call.flow == Flow::call_by_slot) return Returns::perhaps;
  if (const auto known = known_.find(call.target); known != known_.end()) return known->second;
  if (depth == kDeepest) return Returns::perhaps;
  known_[call.target] = Returns::perhaps;  // if it calls itself
  const Returns verdict = search(call.target, depth + 1);
  if (!code_.is_exhausted()) return known_[call.target] = verdict;
  known_.erase(call.target);
  return Returns::perhaps;
}

// Calls are crossed last, since most functions have a way out that needs few of them.
Returns Callees::search(std::uint64_t function, int depth) {
  std::vector<std::uint64_t> open{function};
  std::deque<std::pair<Step, std::uint64_t>> calls;
  std::unordered_set<std::uint64_t> seen;
  bool has_exit = false;
  bool has_doubt = false;
  while (!(has_exit && has_doubt) && !(open.empty() && calls.empty())) {
    if (open.empty()) {
      const auto [call, next] = calls.front();
      calls.pop_front();
      const Returns verdict = returns(call, next, depth);
      has_doubt |= verdict != Returns::surely;
      if (verdict != Returns::never) open.push_back(next);
      continue;
    }
    std::uint64_t address = open.back();
    open.pop_back();
    if (!seen.insert(address).second) continue;
    Step step;
    do {
      step = code_.at(address);
      address += step.length;
    } while (step.flow == Flow::onward);
    if (step.is_call()) {
      calls.emplace_back(step, address);
    } else if (step.flow == Flow::trap || is_dead_end(step.target)) {
      has_doubt = true;
    } else if (step.flow == Flow::branch || step.flow == Flow::jump) {
      open.push_back(step.target);
    } else {
      has_exit = true;
      has_doubt |= step.flow == Flow::jump_by_slot || step.flow == Flow::invalid;
    }
    if (step.flow == Flow::branch) open.push_back(address);
  }
  return !has_exit ? Returns::never : has_doubt ? Returns::perhaps : Returns::surely;
}

}  // namespace callsift::inference
