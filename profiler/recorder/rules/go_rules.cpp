#include "profiler/recorder/rules/go_rules.hpp"

#include <algorithm>
#include <array>

namespace callsift {

using symbolizer::GoFunction;
using unwinder::CodeRange;
using unwinder::RuleSpan;

GoRules::GoRules(symbolizer::GoTables tables, CodeFile& code)
    : tables_(std::move(tables)), file_(code) {
  constexpr std::uint64_t kLargestRuntime = 4 << 20;
  constexpr std::array<std::string_view, 6> kNeededAhead = {
      "runtime.morestack",   "runtime.systemstack",      "runtime.copystack",
      "runtime.adjustframe", "runtime.wbBufFlush.func1", "runtime.wbBufFlush1"};
  for (std::size_t index = 0; index < tables_.size(); ++index) {
    const std::optional<GoFunction> function = tables_.function(index);
    if (!function || !function->name.starts_with("runtime.")) continue;
    if (runtime_.end == 0) runtime_.begin = function->begin;
    if (function->end - runtime_.begin > kLargestRuntime) break;
    runtime_.end = function->end;
    if (std::ranges::count(kNeededAhead, function->name) != 0)
      needed_ahead_.push_back(function->begin);
    if (function->name == "runtime.systemstack" && goroutine_offset_ == 0) {
      goroutine_offset_ = offset_of_goroutine(*this, *function);
    }
  }
}

bool GoRules::read(std::uint64_t address, std::uint64_t& word) {
  return file_.read(address, word) || file_.read(address, word, true);
}

const GoCode& GoRules::code_at(std::uint64_t address) {
  static const GoCode none;
  const std::optional<GoFunction> function = tables_.function_at(address);
  if (!function) return none;
  const auto [known, is_new] = functions_.try_emplace(function->begin);
  if (is_new) known->second = read_go_function(*this, tables_, *function, goroutine_offset_);
  return known->second;
}

std::optional<RuleSpan> GoRules::find(std::uint64_t address) {
  const std::vector<RuleSpan>& spans = code_at(address).spans;
  const auto span = std::ranges::upper_bound(spans, address, {}, &RuleSpan::end);
  return span != spans.end() ? std::optional(*span) : std::nullopt;
}

CodeRange GoRules::function_at(std::uint64_t address) const {
  const std::optional<GoFunction> function = tables_.function_at(address);
  return function ? CodeRange{function->begin, function->end} : CodeRange{};
}

const GoCode::Call* GoRules::call_before(std::uint64_t address) {
  const std::vector<GoCode::Call>& calls = code_at(address - 1).calls;
  const auto call = std::ranges::lower_bound(calls, address, {}, &GoCode::Call::end);
  return call != calls.end() && call->end == address ? &*call : nullptr;
}

bool GoRules::may_call(std::uint64_t caller, std::uint64_t callee) {
  const GoCode::Call* call = call_before(caller);
  if (call == nullptr) return false;
  const std::uint64_t called = function_at(call->target).begin;
  return called == 0 || called == function_at(callee).begin || code_at(called).jumps_away;
}

bool GoRules::calls_directly(std::uint64_t caller, std::uint64_t callee) {
  const GoCode::Call* call = call_before(caller);
  return call != nullptr && call->target != 0 && call->target == function_at(callee).begin;
}

const std::vector<GoCode::Call>& GoRules::calls_in_runtime(std::uint64_t target) {
  const auto [known, is_new] = calls_.try_emplace(target);
  if (!is_new) return known->second;
  for (const std::uint64_t end : possible_calls(*this, runtime_, target)) {
    const GoCode::Call* call = call_before(end);
    if (call != nullptr && call->target == target) known->second.push_back(*call);
  }
  return known->second;
}

std::uint64_t GoRules::skipped_caller(std::uint64_t frameless, std::uint64_t callee,
                                      std::uint64_t outer) {
  const std::uint64_t run = function_at(callee).begin;
  const GoCode::Call* outer_call = call_before(outer);
  const std::uint64_t called = outer_call != nullptr ? outer_call->target : 0;
  const std::uint64_t target = function_at(frameless).begin;
  std::vector<std::uint64_t> sure, possible;
  for (const GoCode::Call& call : calls_in_runtime(target)) {
    if (run != 0 && call.closure == run && (called == 0 || may_call(outer, call.end - 1))) {
      sure.push_back(call.end);
    }
  }
  for (const GoCode::Call& call : code_at(called).calls) {
    if (call.target == target) possible.push_back(call.end);
  }
  const std::vector<std::uint64_t>& fitting = sure.empty() ? possible : sure;
  return fitting.size() == 1 ? fitting.front() : 0;
}

std::vector<RuleSpan> GoRules::rules_needed_ahead() {
  constexpr std::size_t kMostFunctions = 160;
  std::vector<RuleSpan> spans;
  std::vector<std::uint64_t> entries = needed_ahead_;  // and their callees, the nearest first
  for (std::size_t index = 0; index < std::min(entries.size(), kMostFunctions); ++index) {
    const GoCode& code = code_at(entries[index]);
    spans.insert(spans.end(), code.spans.begin(), code.spans.end());
    for (const GoCode::Call& call : code.calls) {
      if (std::ranges::count(entries, call.target) == 0) entries.push_back(call.target);
    }
  }
  return spans;
}

}  // namespace callsift
