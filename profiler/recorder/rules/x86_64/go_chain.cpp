#include "profiler/recorder/rules/x86_64/go_chain.hpp"

#include <vector>

#include "unwinder/x86_64/go_steps.hpp"

namespace callsift {
namespace {

using namespace unwinder;

// The routines that clear and copy memory are lent a frame, so far below their caller's own.
constexpr std::uint64_t kLent = 16;

// So the frame pointer is its caller's.
bool is_frameless(Rule rule) {
  return rule.rbp_slot == 0 &&
         (is_go_step(rule, GoStep::on_system_stack) || is_go_step(rule, GoStep::calling_c) ||
          (rule.kind == Rule::Kind::from_rsp && rule.cfa_offset == 8));
}

}  // namespace

GoChain::Place GoChain::place_of(Frame frame) {
  const CodeModule* module = target_.module_at(frame.lookup_address());
  if (module == nullptr) return {};
  const auto [file, bias] = target_.rules_of(*module);
  GoRules* rules = file->go();
  if (rules == nullptr || !rules->find(frame.lookup_address() - bias)) return {};
  // Through the target, which may pass the rule on to an agent.
  return {rules, bias, module->index, target_.rule_beyond_tables(*module, frame)};
}

bool GoChain::is_stopped_in_go(Walk walk) {
  return (walk.stop == Stop::no_unwind_data || walk.stop == Stop::unreadable_memory) &&
         walk.depth > 0 && place_of(frames_[walk.depth - 1]).rules != nullptr;
}

// The frames that the walk has passed are in the copy. SIZE_MAX if the chain does not lead there,
// as when C has used the register for something else.
std::size_t GoChain::links_before(const Registers& first, std::uint64_t frame_pointer) {
  std::uint64_t link = first.value[kRbp];
  std::size_t count = 0;
  if (const std::uint64_t below = first.value[kRsp] - link; below == kLent || below == kLent - 8) {
    const std::size_t lender = below == kLent ? 0 : 1;
    if (lender >= depth_) return SIZE_MAX;
    link += kLent + place_of(frames_[lender]).rule.cfa_offset - 16;
    ++count;
  }
  for (; link != frame_pointer; ++count) {
    if (count == depth_ || !target_.read(link, link)) return SIZE_MAX;
  }
  return count;
}

bool GoChain::add_skipped_caller(const Place& inner, std::uint64_t outer) {
  const std::uint64_t callee = depth_ > 1 ? frames_[depth_ - 2].lookup_address() - inner.bias : 0;
  const std::uint64_t caller = inner.rules->skipped_caller(
      frames_[depth_ - 1].lookup_address() - inner.bias, callee, outer - inner.bias);
  if (caller != 0) frames_[depth_++] = Frame(ReturnAddress{caller + inner.bias}, inner.module);
  return caller != 0;
}

std::optional<Stop> GoChain::follow(std::span<const std::uint64_t> chain, Stop stop) {
  const std::size_t walked = depth_;
  Place inner = place_of(frames_[depth_ - 1]);
  for (const std::uint64_t address : chain) {
    if (depth_ + 2 > frames_.size()) return Stop::too_deep;
    // An interrupted function may have had no frame just then. Only a direct call rules that out.
    const bool was_interrupted = depth_ > walked && !frames_[depth_ - 1].is_return_address();
    if (is_frameless(inner.rule)) {
      if (was_interrupted) return stop;
      if (!add_skipped_caller(inner, address)) return std::nullopt;
      inner = place_of(frames_[depth_ - 1]);
    }
    const bool is_planted = is_go_step(inner.rule, GoStep::planted);
    // The frame pointer of a call from C leads into C.
    if (inner.rule.rbp_slot == 0) return is_planted ? std::optional(stop) : std::nullopt;
    const auto frame_in = [&](ModuleIndex module) {
      return is_planted ? Frame(Instruction{address}, module)
                        : Frame(ReturnAddress{address}, module);
    };
    const Place outer = address <= Frame::kAddressMask ? place_of(frame_in(kNoModule)) : Place{};
    if (outer.rules == nullptr) return std::nullopt;
    const bool is_root = outer.rule.kind == Rule::Kind::root;
    const std::uint64_t callee = frames_[depth_ - 1].lookup_address() - outer.bias;
    if (was_interrupted) {
      if (!outer.rules->calls_directly(address - outer.bias, callee)) return stop;
    } else if (!is_root && !is_planted && !outer.rules->may_call(address - outer.bias, callee)) {
      return std::nullopt;
    }
    frames_[depth_++] = frame_in(outer.module);
    if (is_root) return Stop::root;
    inner = outer;
  }
  return stop;
}

Walk GoChain::finish(Walk walk, const Registers& first, const Registers& last,
                     std::span<const std::uint64_t> chain) {
  if (chain.empty() || !last.knows(kRbp) || !is_stopped_in_go(walk)) return walk;
  depth_ = walk.depth;
  std::uint64_t frame_pointer = last.value[kRbp];
  if (const Rule rule = place_of(frames_[depth_ - 1]).rule; rule.kind == Rule::Kind::from_rsp) {
    const std::uint64_t own = last.value[kRsp] + rule.cfa_offset - 16;
    // In a prologue or an epilogue, the register has the caller's.
    if (rule.rbp_slot == 0 || (frame_pointer != own && frame_pointer != last.value[kRsp] - kLent))
      return walk;
    frame_pointer = own;
  }
  const std::size_t passed = links_before(first, frame_pointer);
  if (passed >= chain.size()) return walk;
  const std::optional<Stop> stop = follow(chain.subspan(passed), walk.stop);
  return stop ? Walk{depth_, *stop} : walk;
}

Walk GoChain::finish(Walk walk, const Registers& last) {
  if (!is_stopped_in_go(walk)) return walk;
  std::vector<std::uint64_t> chain(frames_.size());
  chain.resize(follow_frame_pointers(target_, last, chain));
  return finish(walk, last, last, chain);
}

std::uint64_t GoChain::record_of_call(Walk walk, const Registers& last) {
  const Rule rule = is_stopped_in_go(walk) ? place_of(frames_[walk.depth - 1]).rule : Rule{};
  return is_go_step(rule, GoStep::calling_c) ? last.value[kRsp] + rule.cfa_offset - 8 : 0;
}

}  // namespace callsift
