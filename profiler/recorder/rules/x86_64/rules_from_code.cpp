#include "profiler/recorder/rules/x86_64/rules_from_code.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <string_view>

#include "profiler/recorder/rules/x86_64/exit_search.hpp"

namespace callsift::inference {
namespace {

using namespace unwinder;

// Steps, each of which is gone over several times. A kernel of OpenBLAS has up to 20,000.
constexpr std::int64_t kStepsOfAReading = 400'000;

// Each clears rbp, as the ABI asks of the outermost frame.
std::optional<RuleSpan> root_at(Code& code, std::uint64_t address) {
  constexpr std::pair<std::string_view, std::uint64_t> kRoots[] = {
      {"\x48\x31\xed\x48\x89\xe7\x48\x8d\x35", 22},  // musl's `_start` and `_dlstart`
      {"\x31\xed\x5f\x41\xff\xd1\x89\xc7", 15},      // the child in its `__clone`
      {"\x31\xed\x49\x89\xd1\x5e\x48\x89\xe2", 33},  // glibc's `_start`
      {"\x31\xed\x58\x5f\xff\xd0\x48\x89\xc7", 16},  // the child in its `clone`
      {"\x31\xed\x4c\x89\xc7\xff\xd2\x48\x89", 17},  // and in `clone3`
  };
  for (std::uint64_t before = 0; before < 48; ++before) {
    const std::uint8_t* bytes = code.bytes_at(address - before).data();
    for (auto [start, size] : kRoots) {
      if (std::memcmp(bytes, start.data(), start.size()) != 0) continue;
      // To the end of its call, which depends on the version.
      std::uint64_t end = address - before;
      for (Step step; !step.is_call() && end < address + 48; end += step.length)
        step = code.at(end);
      end = std::max(end, address - before + size);
      if (address < end) return RuleSpan{address - before, end, {.kind = Rule::Kind::root}};
    }
  }
  return std::nullopt;
}

/// A caller is read from its call, which may be one that never returns.
std::optional<std::uint64_t> instruction_of(Code& code, Frame frame) {
  if (!frame.is_return_address()) return frame.address();
  if (const std::uint64_t call = code.instruction_before(frame.address());
      code.at(call).is_call()) {
    return call;
  }
  for (const unsigned length : {5U, 6U, 2U, 3U, 7U, 4U, 8U}) {
    const Step step = code.at(frame.address() - length);
    if (step.length == length && step.is_call() &&
        (step.flow != Flow::call || code.contains(step.target))) {
      return frame.address() - length;
    }
  }
  return std::nullopt;
}

bool contradict(Rule one, Rule other) {
  return one.kind == Rule::Kind::from_rsp && other.kind == one.kind &&
         one.cfa_offset != other.cfa_offset;
}

std::int64_t nanoseconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

const RuleSpan* RulesFromCode::known_at(std::uint64_t address) const {
  const auto next = spans_.upper_bound(address);
  return next != spans_.end() && next->second.begin <= address ? &next->second : nullptr;
}

void RulesFromCode::keep(const std::vector<RuleSpan>& spans) {
  for (const RuleSpan& span : spans) {
    for (auto old = spans_.upper_bound(span.begin);
         old != spans_.end() && old->second.begin < span.end; ++old) {
      if (contradict(old->second.rule, span.rule)) return;
    }
  }
  for (const RuleSpan& span : spans) {
    for (std::uint64_t begin = span.begin; begin < span.end;) {
      const auto old = spans_.upper_bound(begin);
      const std::uint64_t end =
          old != spans_.end() ? std::min(span.end, old->second.begin) : span.end;
      if (end > begin) spans_[end] = {begin, end, span.rule};
      begin = end > begin ? end : old->first;
    }
  }
}

void RulesFromCode::read_from(PossibleEntry entry) {
  if (code_.is_exhausted() || !read_entries_.emplace(entry.address, entry.evidence).second) return;
  keep(read_function(code_, callees_, references_, Start::at_entry(entry.address, entry.evidence)));
}

void RulesFromCode::learn_about(std::uint64_t address, std::uint64_t instruction) {
  constexpr std::uint64_t kLongestFunction = 256 << 10;
  const std::vector<std::uint64_t>& symbols = code_.landmarks.entries;
  if (const auto next = std::ranges::upper_bound(symbols, address);
      next != symbols.begin() && address - next[-1] < kLongestFunction) {
    read_from({next[-1], Evidence::call});
    if (known_at(address) != nullptr) return;
  }
  const auto read_to_exits = [&](const Start& start) {
    code_.allow(kStepsOfAReading);
    std::vector<RuleSpan> spans = read_function(code_, callees_, references_, start);
    // Where a call begins is only a guess.
    for (RuleSpan& span : spans) {
      if (span.begin == instruction) span.begin = address;
    }
    keep(spans);
    return known_at(address) != nullptr;
  };
  const auto read_from_entries = [&](std::uint64_t reach) {
    code_.allow(kStepsOfAReading);
    references_.search_around(address, reach);
    return std::ranges::any_of(possible_entries(code_, references_, instruction),
                               [&](PossibleEntry entry) {
                                 read_from(entry);
                                 return known_at(address) != nullptr;
                               });
  };
  // The cheapest first. An entry is better than an exit that leaves doubt, or that does not show
  // the height of the stack, which is all that is known of a blocked thread.
  code_.allow(kStepsOfAReading);
  std::optional<Start> way = find_way_out(code_, callees_, instruction);
  const bool has_height = way && way->caller.rsp.is_near(Value::first(kRsp));
  if ((has_height && read_to_exits(*way)) || read_from_entries(References::kNearby) ||
      (way && !has_height && read_to_exits(*way)) || read_from_entries(References::kFarAway) ||
      way) {
    return;
  }
  code_.allow(kStepsOfAReading);
  way = find_way_out(code_, callees_, instruction, &references_);
  if (way) read_to_exits(*way);
}

RuleSpan RulesFromCode::find(Frame frame) {
  const std::uint64_t address = frame.lookup_address();
  if (const RuleSpan* span = known_at(address)) return *span;
  code_.allow(kStepsOfAReading);
  if (const std::optional<RuleSpan> root = root_at(code_, address)) return *root;
  const std::optional<std::uint64_t> instruction = instruction_of(code_, frame);
  if (instruction && code_.contains(address)) learn_about(address, *instruction);
  if (const RuleSpan* span = known_at(address)) return *span;
  // The rest of the block would fare no better.
  code_.allow(kStepsOfAReading);
  std::uint64_t end = address + 1;
  if (!frame.is_return_address()) {
    Step step = code_.at(address);
    for (end = address + step.length;
         step.flow == Flow::onward && step.to != kRsp && step.effect != Effect::push &&
         step.effect != Effect::pop && known_at(end) == nullptr;
         end += step.length) {
      step = code_.at(end);
    }
  }
  return {address, end};
}

std::optional<RuleSpan> RulesFromCode::find_in_time(Frame frame) {
  constexpr std::int64_t kLongestBurstNs = 250'000'000;
  constexpr std::int64_t kShare = 2;  // one part in so many
  static std::int64_t paid_until_ns = 0;
  if (const RuleSpan* span = known_at(frame.lookup_address())) return *span;
  const std::int64_t now_ns = nanoseconds_on(CLOCK_MONOTONIC);
  if (paid_until_ns > now_ns + kShare * kLongestBurstNs) return std::nullopt;
  const std::int64_t before_ns = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
  const RuleSpan span = find(frame);
  const std::int64_t spent_ns = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - before_ns;
  paid_until_ns = std::max(paid_until_ns, now_ns) + kShare * spent_ns;
  return span;
}

}  // namespace callsift::inference
