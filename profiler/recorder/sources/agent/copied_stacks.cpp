#include "profiler/recorder/sources/agent/copied_stacks.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "profiler/recorder/rules/x86_64/go_chain.hpp"
#include "profiler/recorder/sources/walking.hpp"
#include "unwinder/walk.hpp"
#include "unwinder/x86_64/prologues.hpp"

namespace callsift {

using namespace unwinder;
using protocol::StackCopy;

const CopiedStacks::Known* CopiedStacks::known_as(MappedModule& mapped) {
  auto known = std::ranges::find(modules_, &mapped, &Known::mapped);
  if (known == modules_.end()) {
    if (modules_.size() == kNoModule) return nullptr;
    FileRules* rules = &space_.rules_of(mapped);
    CodeModule code = rules->code().place(mapped.bias).code;
    if (code.end == 0) code = {mapped.begin, mapped.end};
    code.index = static_cast<ModuleIndex>(modules_.size());
    known = modules_.insert(modules_.end(), {code, &mapped, rules});
  }
  return met_.emplace_back(&*known);
}

const CopiedStacks::Known* CopiedStacks::known_by_maps(std::uint64_t address) {
  if (const std::uint64_t now_ns = monotonic_ns(); now_ns >= maps_due_ns_) {
    std::vector<MapsLine> maps = read_maps({space_.pid(), space_.pid()});
    if (!maps.empty() && header_.exec.tid == 0) maps_ = std::move(maps);
    maps_due_ns_ = now_ns + 20 * (monotonic_ns() - now_ns);
  }
  const MapsLine* line = line_holding(maps_, address);
  if (line == nullptr || !line->is_code || !line->path.starts_with('/') ||
      holds_generated_code(*line)) {
    return nullptr;
  }
  return known_as(space_.add_module(*line).first);
}

const CodeModule* CopiedStacks::module_at(std::uint64_t address) {
  for (const Known* known : met_) {
    if (known->contains(address)) return known;
  }
  if (is_generated_code(address)) return nullptr;
  // The agent logs a library only once a walk of its own gets there, and never logs an unloading.
  const auto holds = [&](const MappedModule* one) {
    return one != nullptr && address >= one->begin && address < one->end;
  };
  const Known* known = std::ranges::count_if(logged_, holds) == 1
                           ? known_as(**std::ranges::find_if(logged_, holds))
                           : known_by_maps(address);
  return known != nullptr && known->contains(address) ? known : nullptr;
}

bool CopiedStacks::read(std::uint64_t address, std::uint64_t& word) {
  if (const std::uint64_t offset = address - stack.begin;
      offset < stack.size && stack.size - offset >= sizeof word) {
    std::memcpy(&word, stack.bytes + offset, sizeof word);
    return true;
  }
  return std::ranges::any_of(met_, [&](const Known* known) {
    const std::uint64_t place = address - known->mapped->bias;
    // libunwind follows a rule's pointer to its personality routine, and has no use for the value.
    return address >= known->mapped->begin && address < known->mapped->end &&
           (known->rules->code().read(place, word) || known->rules->code().read(place, word, true));
  });
}

CopiedStacks::PlacedRules CopiedStacks::rules_of(const CodeModule& module) {
  const Known& known = modules_[module.index];
  return {known.rules, known.mapped->bias};
}

Rule CopiedStacks::rule_beyond_tables(const CodeModule& module, Frame frame) {
  const std::optional<RuleSpan> span = span_beyond_tables(module, frame);
  if (!span) return {};
  const auto logged = std::ranges::find(logged_, modules_[module.index].mapped);
  // Only we can follow an elaborate rule, so for that the agent must go on sending copies.
  if (logged != logged_.end() && span->rule.kind != Rule::Kind::elaborate) {
    const auto place = [&](std::uint64_t address) {
      return Frame(Instruction{address}, static_cast<ModuleIndex>(logged - logged_.begin())).word();
    };
    header_.given_rules.give(place(frame.lookup_address()), place(span->begin), place(span->end),
                             std::bit_cast<std::uint64_t>(span->rule));
    Known& known = modules_[module.index];
    if (GoRules* go = known.rules->go(); go != nullptr && !std::exchange(known.is_go, true)) {
      header_.go_code = frame.lookup_address();
      for (const RuleSpan& ahead : go->rules_needed_ahead()) {
        const std::uint64_t begin = place(ahead.begin + known.mapped->bias);
        header_.given_rules.give(begin, begin, begin + (ahead.end - ahead.begin),
                                 std::bit_cast<std::uint64_t>(ahead.rule));
      }
    }
  }
  return span->rule;
}

void CopiedStacks::unpack(const CopiedStack& copy) {
  words_.assign(copy.record.size / 8, 0);
  std::size_t next = 0;
  for (const std::uint64_t entry :
       std::span(copy.entries).first(copy.entries.size() - copy.chain().size())) {
    next += entry >> StackCopy::kWordBits;
    if (next >= words_.size()) break;
    words_[next++] = entry & ((std::uint64_t{1} << StackCopy::kWordBits) - 1);
  }
  stack = {copy.record.begin, words_.size() * 8, reinterpret_cast<const std::byte*>(words_.data())};
}

// Another library may have taken the place of the one that we know of.
bool CopiedStacks::fits_its_code(Frame frame) {
  return !frame.is_return_address() || frame.module() == kNoModule ||
         follows_call(*this, frame.address());
}

CopiedCallers CopiedStacks::callers_of(Frame last, const CopiedStack* copy) {
  met_.clear();
  stack = {};
  MappedModule* mapped = last.module() < logged_.size() ? logged_[last.module()] : nullptr;
  const Known* module = mapped != nullptr && has_libunwind() ? known_as(*mapped) : nullptr;
  if (module == nullptr) return {};
  rule_beyond_tables(*module, last);
  if (copy == nullptr || copy->record.registers[kInstructionPointer] != last.address()) return {};
  unpack(*copy);
  fiber_root = header_.fiber_root;
  if (!cache_) cache_ = std::make_unique<RuleCache>();
  Registers registers{copy->record.registers, copy->record.known_registers,
                      last.is_return_address()};
  const std::span<Frame> frames = room_for_walk();
  static std::vector<std::uint64_t> stack_pointers(frames.size());
  const Registers first = registers;
  const Walk in_copy = walk(*this, *cache_, registers, frames, stack_pointers.data());
  const Walk walked = GoChain(*this, frames).finish(in_copy, first, registers, copy->chain());
  std::ranges::fill(std::span(stack_pointers).first(walked.depth).subspan(in_copy.depth), 0);

  CopiedCallers callers{.end = static_cast<StackEnd>(walked.stop)};
  if (walked.stop == Stop::unreadable_memory) callers.end = StackEnd::no_unwind_data;  // in time
  for (std::size_t index = 1; index < walked.depth; ++index) {
    const Frame frame = frames[index];
    // The outermost frame may be one that was planted.
    if (!(walked.stop == Stop::root && index + 1 == walked.depth) && !fits_its_code(frame)) {
      callers.end = StackEnd::unknown_code;
      break;
    }
    callers.frames.push_back(
        {frame, frame.module() != kNoModule ? modules_[frame.module()].mapped : nullptr,
         stack_pointers[index]});
  }
  std::ranges::reverse(callers.frames);
  return callers;
}

}  // namespace callsift
