#include "profiler/recorder/sources/outside/stacks/sample_stacks.hpp"

#include <algorithm>
#include <cerrno>

#include "model/excess.hpp"
#include "model/text/printable.hpp"
#include "profiler/recorder/rules/x86_64/go_chain.hpp"
#include "profiler/recorder/sources/walking.hpp"
#include "unwinder/walk.hpp"

namespace callsift {
namespace {

using cpython::Native;
using unwinder::Frame;
using unwinder::Stop;

// Copies end at any address. Joints lie at multiples of this, so that many samples share one.
constexpr std::uint64_t kJointSpacing = 8 << 10;
constexpr std::size_t kMostJoints = 4096;
constexpr int kMostRounds = 32;  // of readings after a sample
constexpr std::size_t kLongestReach = 16 << 20;

}  // namespace

SampleStacks::SampleStacks(CodeMap& code, AddressSpace& space, PythonProcess& python, bool stacks)
    : code_(code),
      space_(space),
      python_(python),
      stacks_(stacks && has_libunwind()),
      memory_(code, space.jit().ranges()) {}

std::vector<LocationId> SampleStacks::locations_of(std::span<const Frame> frames) {
  std::vector<LocationId> locations;
  locations.reserve(frames.size());
  for (std::size_t index = frames.size(); index-- > 0;) {
    const bool repeats = !locations.empty() && frames[index] == frames[index + 1];
    if (repeats) {
      locations.push_back(locations.back());
      continue;
    }
    MappedModule* module = code_.module_of(frames[index]);
    python_.search(module);
    locations.push_back(space_.location(frames[index], module));
    if (!python_.has_runtime()) continue;
    const Native kind = python_.classify(frames[index], module);
    if (kind != Native::other) kinds_[locations.back()] = kind;
    if (module != nullptr && module->file != nullptr &&
        base_name(module->file->module.path).starts_with("_greenlet.")) {
      in_greenlet_.insert(locations.back());
    }
  }
  return locations;
}

// A greenlet has no link to the Python frames that started it, so their evaluations do not count.
std::vector<Native> SampleStacks::kinds_of(std::span<const LocationId> locations) const {
  std::vector<Native> kinds;
  kinds.reserve(locations.size());
  std::size_t creators = 0;
  for (const LocationId location : locations) {
    const auto found = kinds_.find(location);
    if (in_greenlet_.contains(location)) creators = kinds.size();
    kinds.push_back(found != kinds_.end() ? found->second : Native::other);
    if (kinds.back() != Native::evaluation) continue;
    std::ranges::replace(std::span(kinds).first(std::exchange(creators, 0)), Native::evaluation,
                         Native::interpreter);
  }
  return kinds;
}

WovenSample SampleStacks::weave(const WalkedStack& stack, const ScriptClues& clues,
                                std::uint64_t time_ns, ScriptReadings& readings,
                                LocationId unread) {
  WovenSample result =
      weaver_.weave({stack.locations, kinds_of(stack.locations), stack.end != StackEnd::root},
                    clues, time_ns, readings.around(time_ns), unread);
  ++woven_samples_;
  if (result.has_unread) ++unread_samples_;
  return result;
}

WalkedStack SampleStacks::walk(Task task, const ClockFired& sample, bool may_lack_code) {
  const std::span<Frame> frames = room_for_walk();
  unwinder::Registers registers = sample.registers.value_or(unwinder::Registers{});
  memory_.begin_copy(task, sample.stack);
  frames[0] = innermost_frame(memory_, registers);
  const bool is_in_no_code =
      frames[0].module() == unwinder::kNoModule && !memory_.is_generated_code(frames[0].address());
  const bool is_without_program =
      sample.in_kernel && (is_in_no_code || (stacks_ && sample.stack.size == 0));
  if (!sample.registers || is_without_program || (is_in_no_code && may_lack_code))
    return {.end = StackEnd::not_walked};
  static std::vector<std::uint64_t> stack_pointers(frames.size());
  unwinder::Walk walked =
      stacks_ ? unwinder::walk(memory_, code_.rules(), registers, frames, stack_pointers.data())
              : unwinder::Walk{1, Stop::not_walked};
  GoChain go(memory_, frames);
  walked = go.finish(walked, *sample.registers, registers, sample.user_chain);
  WalkedStack stack{locations_of(frames.first(walked.depth)), static_cast<StackEnd>(walked.stop)};
  space_.jit().saw_walk(stack.end);
  if (python_.found() != nullptr && stacks_) {
    std::vector<Native> kinds = kinds_of(stack.locations);
    std::ranges::reverse(kinds);
    ScriptClues clues =
        find_clues(memory_, *sample.registers, {frames.first(walked.depth), kinds, stack_pointers},
                   saved_, live_);
    if (!clues.evaluations.empty()) stack.clues = std::move(clues);
  }
  // From a signal stack, the walk goes on in another, of which there is no copy.
  if (walked.stop == Stop::unreadable_memory &&
      memory_.missed() - registers.value[unwinder::kStackPointer] < kLongestReach) {
    stack.end = StackEnd::beyond_copy;
    find_joint(task, sample, walked.depth, stack);
  } else if (const std::uint64_t record = go.record_of_call(walked, registers)) {
    find_goroutine(task, registers, record, frames[walked.depth > 1 ? walked.depth - 2 : 0], stack);
  }
  return stack;
}

void SampleStacks::find_joint(Task task, const ClockFired& sample, std::size_t depth,
                              WalkedStack& stack) {
  const std::span<Frame> frames = room_for_walk();
  unwinder::StackWindow cut = sample.stack;
  cut.size = excess((cut.begin + cut.size) / kJointSpacing * kJointSpacing, cut.begin);
  memory_.begin_copy(task, cut.size != 0 ? cut : sample.stack);
  unwinder::Registers registers = sample.registers.value_or(unwinder::Registers{});
  const unwinder::Walk inner = unwinder::walk(memory_, code_.rules(), registers, frames);
  const std::uint64_t address = memory_.missed();
  const Frame last = frames[inner.depth - 1];
  if (inner.stop != Stop::unreadable_memory || inner.depth > depth || refusal_ != 0 ||
      last.address() != registers.value[unwinder::kInstructionPointer]) {
    return;
  }
  want({address, start_of_function(memory_, last)}, {task, registers, address}, stack);
  stack.overlap = depth - inner.depth;
}

// C has put something else in the frame pointer's place. The joint is the same for all goroutines,
// so that it shows if they reach one function at one depth by different ways.
void SampleStacks::find_goroutine(Task task, const unwinder::Registers& registers,
                                  std::uint64_t record, Frame callee, WalkedStack& stack) {
  Wanted wanted{task, registers, record, {0, 0}};
  if (refusal_ == 0 && memory_.read(record, wanted.as_sampled[0]) &&
      memory_.read(record + 8, wanted.as_sampled[1])) {
    want({wanted.as_sampled[0], start_of_function(memory_, callee)}, wanted, stack);
  }
}

void SampleStacks::want(std::pair<std::uint64_t, std::uint64_t> key, const Wanted& anew,
                        WalkedStack& stack) {
  if (joints_.size() == kMostJoints && !joints_.contains(key)) return;
  Joint& joint = joints_[key];
  if (joint.history.flickers()) return;
  Wanted& wanted = wanted_[&joint];
  auto reading =
      wanted.reading ? wanted.reading : std::make_shared<JointReading>(JointReading{&joint});
  wanted = anew;
  stack.reading = wanted.reading = std::move(reading);
  wanted.rounds_left = kMostRounds;
}

// A stack that has since been unwound still holds its old frames, under the new ones.
bool SampleStacks::are_plausible(std::span<const Frame> frames, const Wanted& wanted) {
  std::vector<CallFit*> unproven;
  // The outermost frame may be one that was planted.
  for (std::size_t index = 1; index + 1 < frames.size(); ++index) {
    const auto [call, is_new] =
        calls_.try_emplace({frames[index].word(), frames[index - 1].word()});
    if (is_new) call->second = fit_of_call(memory_, frames[index], frames[index - 1]);
    if (call->second == CallFit::impossible) return false;
    if (call->second == CallFit::possible) unproven.push_back(&call->second);
  }
  if (unproven.empty()) return true;
  // A call through a pointer fits any frames, as that into the vDSO does for some nanoseconds.
  memory_.take_echo();
  std::vector<Frame> again(frames.size());
  unwinder::Registers registers = wanted.registers;
  const unwinder::Walk walked = unwinder::walk(memory_, code_.rules(), registers, again);
  if (walked.stop != Stop::root || walked.depth != frames.size() ||
      !std::ranges::equal(again, frames))
    return false;
  for (CallFit* call : unproven) *call = CallFit::named;
  return true;
}

std::optional<std::uint64_t> SampleStacks::try_reading(Joint& joint, const Wanted& wanted) {
  const bool is_at_work = work_.is_at_work(wanted.task);
  // Even if it is not, the first time, to learn whether we may.
  if (!is_at_work && has_read_) return std::nullopt;
  has_read_ = true;
  if (!memory_.begin_live(wanted.task, wanted.address, joint.reach, wanted.as_sampled)) {
    if (errno == EACCES || errno == EPERM) refusal_ = errno;
    return std::nullopt;
  }
  if (!is_at_work || !WorkCheck::is_awake(wanted.task)) return std::nullopt;
  const std::uint64_t time_ns = monotonic_ns();
  unwinder::Registers registers = wanted.registers;
  const unwinder::Walk outer = unwinder::walk(memory_, code_.rules(), registers, room_for_walk());
  if (outer.stop != Stop::root) return std::nullopt;
  joint.reach =
      std::min(registers.value[unwinder::kStackPointer] - wanted.address, kLongestReach) + 8;
  const std::span<const Frame> frames = room_for_walk().first(outer.depth);
  const std::span<const Frame> callers = frames.subspan(1);
  std::shared_ptr<const Callers> changed;
  if (const Callers* latest = joint.history.latest();
      latest == nullptr || !std::ranges::equal(callers, latest->frames)) {
    if (!are_plausible(frames, wanted)) return std::nullopt;
    changed =
        std::make_shared<Callers>(Callers{{callers.begin(), callers.end()}, locations_of(callers)});
  }
  const std::uint64_t number = joint.history.add(time_ns, changed);
  have_any_changed_ |= joint.history.has_changed();
  return number;
}

bool SampleStacks::read_callers() {
  constexpr int kTries = 2;  // the thread may have been between two calls
  constexpr int kMostOtherReadings = 4;
  const bool was_wanted = !wanted_.empty();
  int other_readings = 0;
  for (auto next = wanted_.begin(); next != wanted_.end();) {
    auto& [joint, wanted] = *next;
    const bool is_fresh = wanted.rounds_left-- == kMostRounds;
    const int tries = is_fresh ? kTries : ++other_readings <= kMostOtherReadings ? 1 : 0;
    std::optional<std::uint64_t> number;
    for (int tried = 0; tried < tries && !number; ++tried) number = try_reading(*joint, wanted);
    if (wanted.reading) {
      wanted.reading->number = number;
      wanted.reading->is_late |= !number;
      if (number || have_any_changed_) wanted.reading.reset();
    }
    const bool goes_on = wanted.rounds_left > 0 && refusal_ == 0 && !joint->history.flickers() &&
                         (wanted.reading || joint->history.is_unsure());
    next = goes_on ? std::next(next) : wanted_.erase(next);
  }
  return was_wanted;
}

void SampleStacks::join(WalkedStack& stack, std::uint64_t sampled_ns) const {
  if (!stack.reading || !stack.reading->number) return;
  const Callers* callers = stack.reading->joint->history.vouch(
      {sampled_ns, *stack.reading->number, stack.reading->is_late, have_any_changed_});
  if (callers == nullptr || callers->locations.size() < stack.overlap ||
      callers->locations.size() - stack.overlap + stack.locations.size() > room_for_walk().size()) {
    return;
  }
  const auto shared = callers->locations.end() - static_cast<std::ptrdiff_t>(stack.overlap);
  if (!std::equal(shared, callers->locations.end(), stack.locations.begin())) return;
  stack.locations.insert(stack.locations.begin(), callers->locations.begin(), shared);
  stack.end = StackEnd::root;
}

}  // namespace callsift
