#include "profiler/recorder/rules/x86_64/reading.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "profiler/recorder/rules/x86_64/switches.hpp"

namespace callsift::inference {
namespace {

using namespace unwinder;

/// A way into a block.
struct Arrival {
  StackState state;
  std::uint64_t source = 0;  // the instruction that it comes from
  std::uint64_t doubt = 0;   // the last call on the way that may never return
  bool is_away = false;      // it has made a long jump backwards, as to a cold piece, and not back
};

struct Block {
  Arrival first;
  bool is_join = false;
  std::uint64_t end = 0;
  std::vector<std::uint64_t> next;
  bool ends_in_doubt = false;
  bool is_exit = false;
  bool is_vouched_for = false;
};

/// One attempt. It ends at the first contradiction, and blames a call for it if it can.
class Reading {
 public:
  Reading(Code& code, Callees& callees, References& references, const Start& start,
          const std::set<std::uint64_t>& cuts, bool was_odd)
      : code_(code),
        callees_(callees),
        references_(references),
        start_(start),
        caller_(start.caller),
        cuts_(cuts),
        was_odd_(was_odd) {}

  bool follow_paths() {
    arrive(start_.address, {start_.state});
    while (!has_failed_ && !(open_.empty() && behind_calls_.empty())) {
      // A jump is better evidence than a call that may not return, so it gets there first.
      if (open_.empty()) {
        const auto call = behind_calls_.extract(behind_calls_.begin());
        arrive(call.key(), call.mapped());
      } else {
        run_block(open_.extract(open_.begin()).value());
      }
    }
    return !has_failed_ && !code_.is_exhausted();
  }

  bool is_odd() const { return is_odd_; }
  std::uint64_t culprit() const { return culprit_; }

  std::vector<RuleSpan> spans() {
    vouch_by_exits();
    vouch_onward();
    std::vector<RuleSpan> found;
    for (const auto& [address, block] : blocks_) {
      if (block.is_vouched_for) add_spans(address, block, found);
    }
    return found;
  }

 private:
  void fail(std::uint64_t doubt) {
    if (!has_failed_) culprit_ = doubt;
    has_failed_ = true;
  }

  bool has_frame_pointer(const StackState& state) const {
    return state.registers[kRbp].is_near(caller_.rsp) &&
           state.load(state.registers[kRbp]) == caller_.rbp;
  }

  bool is_at_return_address(const StackState& state) const {
    return state.rsp() == caller_.rsp.plus(-8) &&
           state.load(state.rsp()).base == Value::kReturnAddress;
  }

  bool has_restored(const StackState& state) const {
    return state.registers[kRbp] == caller_.rbp &&
           (state.registers[kRbx] == caller_.rbx || !caller_.rbx.is_known());
  }

  void arrive(std::uint64_t address, const Arrival& way) {
    const auto [place, is_new] = blocks_.try_emplace(address);
    Block& block = place->second;
    if (is_new && place != blocks_.begin() && std::prev(place)->second.end > address) {
      open_.insert(std::prev(place)->first);  // which now ends here
    }
    if (is_new || (!block.is_join && block.first.source == way.source)) {
      block.first = way;
      open_.insert(address);
      return;
    }
    const StackState& known = block.first.state;
    if (way.doubt != block.first.doubt && known.rsp() != way.state.rsp() &&
        !(has_frame_pointer(known) && has_frame_pointer(way.state)) &&
        known.rsp().is_near(way.state.rsp())) {
      return fail(way.doubt != 0 ? way.doubt : block.first.doubt);
    }
    block.is_join = true;
    if (block.first.state.meet(way.state, address)) open_.insert(address);
  }

  void go(Block& from, std::uint64_t address, const Arrival& way) {
    if (code_.is_entry(address) && address != start_.address && is_at_return_address(way.state)) {
      return leave(from, way);  // a tail call
    }
    from.next.push_back(address);
    if (!is_far(way.source, address)) return arrive(address, way);
    arrive(address, {way.state, way.source, way.doubt,
                     address < way.source && is_far(start_.address, address)});
  }

  void leave(Block& block, const Arrival& way) {
    // The helpers of assembly keep no register for their callers.
    const bool may_be_helper =
        way.doubt == 0 && (start_.evidence == Evidence::call || start_.evidence == Evidence::exit);
    const auto has_missed_slot = [&](unsigned number, Value value) {
      return value.base >= Value::kFoundInSlot && way.state.registers[number] != value;
    };
    if (!is_at_return_address(way.state) || has_missed_slot(kRbp, caller_.rbp) ||
        has_missed_slot(kRbx, caller_.rbx) || !(may_be_helper || has_restored(way.state))) {
      return fail(way.doubt);
    }
    block.is_exit = true;
  }

  void note(const Step& step, const StackState& state) {
    const bool restores =
        step.effect == Effect::pop || (step.effect == Effect::load && step.to >= 12 &&
                                       state.registers[step.from].is_near(caller_.rsp));
    // Above its frame a function reads a few arguments at most. The middle of one does more.
    if (step.effect == Effect::load || step.effect == Effect::store) {
      const Value place =
          state.registers[step.effect == Effect::load ? step.from : step.to].plus(step.amount);
      reaches_above_ |= place.is_near(caller_.rsp) && place.offset - caller_.rsp.offset >=
                                                          (step.effect == Effect::load ? 64 : -8);
    }
    restores_others_ |= restores && step.to != kRbp && step.to != kRbx && step.to != kRsp;
  }

  /// No function computes with its caller's values. The middle of one does, as do the helpers of
  /// assembly, and Haskell's code, which is jumped to.
  bool uses_callers_value(const Step& step, const StackState& state) const {
    for (unsigned left = step.used & caller_.in_place; left != 0; left &= left - 1) {
      const auto number = static_cast<unsigned>(std::countr_zero(left));
      const Value value = Value::first(number);
      if (state.registers[number] == value && !state.place_of(value).is_known()) return true;
    }
    return false;
  }

  void run_block(std::uint64_t address) {
    Block& block = blocks_.at(address);
    block.next.clear();
    block.ends_in_doubt = block.is_exit = false;
    Arrival way = block.first;
    Step step;
    Step before;
    auto following = blocks_.upper_bound(address);
    std::uint64_t limit = 0;
    do {
      before = step;
      step = code_.at(address);
      if ((step.used & kKeptRegisters) != 0 && uses_callers_value(step, way.state)) {
        if (way.doubt != 0) return fail(way.doubt);
        is_odd_ = true;
      }
      if (step.effect != Effect::none || step.spoiled != 0) {
        note(step, way.state);
        way.state.run(step, address);
      }
      way.source = address;
      address += step.length;
      while (limit < address) limit = following != blocks_.end() ? following++->first : UINT64_MAX;
    } while (step.flow == Flow::onward && address != limit);
    block.end = address;
    is_odd_ |= way.state.load(caller_.rsp.plus(-8)).base != Value::kReturnAddress;
    if (step.flow == Flow::branch && !may_lead_astray(code_, step, address)) {
      go(block, step.target, way);
    }
    // A loop that probes the stack ends when rsp has come to its goal.
    if (step.flow == Flow::branch && before.effect == Effect::compare &&
        way.state.registers[before.from].is_known()) {
      way.state.registers[kRsp] = way.state.registers[before.from];
    }
    end_block(block, step, way);
  }

  void end_block(Block& block, const Step& step, Arrival& way) {
    switch (step.flow) {
      case Flow::onward:
      case Flow::branch:
        return go(block, block.end, way);
      case Flow::jump:
        // Another function's cold piece jumps back to that function, whose frame may be alike.
        if (way.doubt != 0 && !block.is_join && block.first.source == way.doubt &&
            is_far(way.source, step.target) && references_.is_cold_piece(block_of(way.source))) {
          return fail(way.doubt);
        }
        return go(block, step.target, way);
      case Flow::call:
      case Flow::call_by_slot:
      case Flow::computed_call:
        return cross_call(block, step, way);
      case Flow::ret:
      case Flow::jump_by_slot:
        return leave(block, way);
      case Flow::computed_jump:
        return jump_by_pointer(block, step, way);
      case Flow::trap:
        return;
      case Flow::invalid:
        return fail(way.doubt);
    }
  }

  void jump_by_pointer(Block& block, const Step& step, const Arrival& way) {
    const Value target = way.state.registers[step.from];
    if (target.base == Value::kZero && code_.contains(target.offset)) {
      return go(block, target.offset, way);
    }
    const std::vector<std::uint64_t> cases = cases_of(code_, way.source, way.state);
    for (const std::uint64_t one : cases) go(block, one, way);
    has_unseen_paths_ = true;
    if (ends_epilogue(code_, block_of(way.source), way.source) && is_at_return_address(way.state) &&
        has_restored(way.state)) {
      block.is_exit = true;
    }
  }

  std::uint64_t block_of(std::uint64_t address) const {
    return std::prev(blocks_.upper_bound(address))->first;
  }

  void cross_call(Block& block, const Step& step, Arrival& way) {
    const Returns returns = callees_.returns(step, block.end);
    // The ABI aligns the stack for each call. A path that has begun in the middle of a function, or
    // has run on into the next, is 8 bytes off.
    if (const Value rsp = way.state.rsp(); rsp.is_near(caller_.rsp)) {
      const bool is_aligned = (caller_.rsp.offset - rsp.offset) % 16 == 0;
      has_aligned_call_ |= is_aligned && returns != Returns::surely;
      if (!is_aligned && returns != Returns::surely && !ignores_alignment_) {
        if (way.doubt != 0) return fail(way.doubt);
        is_odd_ = true;
        ignores_alignment_ = start_.evidence == Evidence::call;
        if (!ignores_alignment_) return step.flow == Flow::computed_call ? void() : fail(0);
      }
    }
    if (returns == Returns::never || cuts_.contains(way.source)) return;
    way.state.call(caller_, returns == Returns::surely);
    if (returns == Returns::surely) return go(block, block.end, way);
    if (is_odd_ && start_.evidence != Evidence::call && step.flow != Flow::computed_call) return;
    if (way.is_away && references_.is_cold_piece(block.end)) return;
    block.ends_in_doubt = true;
    block.next.push_back(block.end);
    way.doubt = way.source;
    behind_calls_[block.end] = way;
  }

  /// A path that finds the return address where it was expected had the right frame all along.
  void vouch_by_exits() {
    std::multimap<std::uint64_t, std::uint64_t> sources;
    std::vector<std::uint64_t> open;
    for (auto& [address, block] : blocks_) {
      for (const std::uint64_t next : block.next) sources.emplace(next, address);
      if (block.is_exit) open.push_back(address);
    }
    has_exit_ = !open.empty();
    while (!open.empty()) {
      const std::uint64_t address = open.back();
      open.pop_back();
      if (std::exchange(blocks_.at(address).is_vouched_for, true)) continue;
      for (auto [one, end] = sources.equal_range(address); one != end; ++one) {
        open.push_back(one->second);
      }
    }
  }

  bool trusts_entry() const {
    if (start_.evidence == Evidence::exit) return false;
    if (blocks_.at(start_.address).is_vouched_for) return true;
    if (was_odd_ && start_.evidence != Evidence::call) return false;
    return !is_odd_ && (has_aligned_call_ || start_.evidence == Evidence::call ||
                        (start_.evidence == Evidence::pointer && !reaches_above_));
  }

  /// What follows from good code is good, but for a call that may not return. Behind that may lie
  /// the cold piece of another function, since compilers put all of those together.
  void vouch_onward() {
    const bool is_entry = trusts_entry();
    std::uint64_t home_end = start_.address;
    for (auto one = blocks_.find(start_.address);
         is_entry && !is_odd_ && one != blocks_.end() && one->first <= home_end + kWidestHole;
         ++one) {
      home_end = one->second.end;
    }
    blocks_.at(start_.address).is_vouched_for |= is_entry;
    std::vector<std::uint64_t> open;
    for (const auto& [address, block] : blocks_) {
      if (block.is_vouched_for) open.push_back(address);
    }
    while (!open.empty()) {
      const std::uint64_t address = open.back();
      open.pop_back();
      const Block& block = blocks_.at(address);
      if (block.ends_in_doubt && (address < start_.address || address >= home_end)) continue;
      for (const std::uint64_t next : block.next) {
        Block& behind = blocks_.at(next);
        // Only alignment gives the next function away, so it must be known.
        const bool is_unchecked = !behind.first.state.rsp().is_near(caller_.rsp) && !cuts_.empty();
        if (behind.is_vouched_for ||
            (block.ends_in_doubt && (is_unchecked || references_.is_cold_piece(next))))
          continue;
        behind.is_vouched_for = true;
        open.push_back(next);
      }
    }
  }

  Rule rule_in(const StackState& state) const {
    // A case of a `switch` may have been through `alloca`.
    Rule rule = state.rule_for(caller_, has_unseen_paths_ && has_frame_pointer(state));
    rule.is_guess = 1;
    rule.keeps_registers = has_exit_ && !restores_others_;
    return rule;
  }

  void add_spans(std::uint64_t address, const Block& block, std::vector<RuleSpan>& found) {
    StackState state = block.first.state;
    Rule rule = rule_in(state);
    if (!found.empty() && found.back().rule == rule) {
      std::uint64_t end = found.back().end;
      while (end < address && code_.at(end).is_padding) end += code_.at(end).length;
      if (end == address) found.back().end = end;
    }
    while (address < block.end) {
      const Step step = code_.at(address);
      if (step.is_call()) {
        state.call(caller_, callees_.returns(step, block.end) == Returns::surely);
        rule = rule_in(state);
      }
      if (!found.empty() && found.back().end == address && found.back().rule == rule) {
        found.back().end += step.length;
      } else if (rule.kind != Rule::Kind::missing) {
        found.push_back({address, address + step.length, rule});
      }
      if (step.effect != Effect::none || step.spoiled != 0) {
        state.run(step, address);
        rule = rule_in(state);
      }
      address += step.length;
    }
  }

  static constexpr std::uint64_t kWidestHole = 1024;  // padding, or cases of a `switch`

  Code& code_;
  Callees& callees_;
  References& references_;
  const Start& start_;
  const Caller& caller_;
  const std::set<std::uint64_t>& cuts_;  // calls that are taken not to return
  std::map<std::uint64_t, Block> blocks_;
  std::set<std::uint64_t> open_;
  std::map<std::uint64_t, Arrival> behind_calls_;
  std::uint64_t culprit_ = 0;
  bool has_failed_ = false;
  bool has_exit_ = false;
  bool has_aligned_call_ = false;
  bool has_unseen_paths_ = false;
  bool ignores_alignment_ = false;
  bool restores_others_ = false;
  bool reaches_above_ = false;
  bool was_odd_;         // in an earlier attempt
  bool is_odd_ = false;  // it does what no compiled function would
};

}  // namespace

Start Start::at_entry(std::uint64_t address, Evidence evidence) {
  Start start{address, evidence};
  for (const unsigned number : {kRsp, kRbp, kRbx, 12U, 13U, 14U, 15U}) {
    start.state.registers[number] = Value::first(number);
  }
  start.state.store(start.state.rsp(), {Value::kReturnAddress});
  return start;
}

bool ends_epilogue(Code& code, std::uint64_t address, std::uint64_t jump) {
  bool has_restored = false;
  for (Step step; address < jump; address += step.length) {
    step = code.at(address);
    if (step.effect == Effect::pop || step.effect == Effect::leave) {
      has_restored = step.to == kRbx || step.to == kRbp || (step.to >= 12 && step.to <= 15);
    } else if (step.effect == Effect::push || step.effect == Effect::constant || step.to == kRsp ||
               step.spoiled != 0) {
      has_restored = false;
    }
  }
  return has_restored;
}

std::vector<RuleSpan> read_function(Code& code, Callees& callees, References& references,
                                    const Start& start) {
  bool was_odd = false;
  for (std::set<std::uint64_t> cuts;;) {
    Reading reading(code, callees, references, start, cuts, was_odd);
    if (reading.follow_paths()) {
      std::vector<RuleSpan> spans = reading.spans();
      return code.is_exhausted() ? std::vector<RuleSpan>() : spans;
    }
    was_odd |= reading.is_odd();
    if (code.is_exhausted() || reading.culprit() == 0 || !cuts.insert(reading.culprit()).second) {
      return {};
    }
  }
}

}  // namespace callsift::inference
