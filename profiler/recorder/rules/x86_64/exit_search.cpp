#include "profiler/recorder/rules/x86_64/exit_search.hpp"

#include <deque>
#include <unordered_set>
#include <utility>
#include <vector>

#include "profiler/recorder/rules/x86_64/switches.hpp"

namespace callsift::inference {
namespace {

using namespace unwinder;

struct Path {
  std::uint64_t address = 0;
  StackState state;
  Value rsp_in_doubt;        // at the last call that may never return
  std::uint16_t phases = 0;  // bit n: such a call was made with rsp at its first value + n mod 16
};

class ExitSearch {
 public:
  ExitSearch(Code& code, Callees& callees, std::uint64_t address, References* references)
      : code_(code), callees_(callees), address_(address), references_(references) {}

  std::optional<Start> run() {
    Path& first = open_.emplace_back();
    first.address = address_;
    for (unsigned number = 0; number < kGeneralRegisters; ++number) {
      first.state.registers[number] = Value::first(number);
    }
    while (!found_ && !(open_.empty() && behind_calls_.empty())) {
      std::deque<Path>& paths = open_.empty() ? behind_calls_ : open_;
      Path path = std::move(paths.back());
      paths.pop_back();
      if (seen_.insert(path.address).second) follow(std::move(path));
    }
    return found_;
  }

 private:
  void follow(Path path) {
    const std::uint64_t begin = path.address;
    Step step;
    Step before;
    do {
      before = step;
      step = code_.at(path.address);
      path.state.run(step, path.address, &origins_);
      path.address += step.length;
    } while (step.flow == Flow::onward);
    if (step.is_call()) return cross_call(std::move(path), step);
    if (step.flow == Flow::ret || step.flow == Flow::jump_by_slot ||
        (step.flow == Flow::computed_jump &&
         ends_epilogue(code_, begin, path.address - step.length))) {
      return try_exit(path, step);
    }
    if (step.flow == Flow::computed_jump) {
      for (const std::uint64_t one : cases_of(code_, path.address - step.length, path.state)) {
        open_.emplace_back(path).address = one;
      }
    }
    // Behind a cold piece that ends in `abort` lies another function's, which jumps back to that.
    if ((step.flow == Flow::branch || step.flow == Flow::jump) &&
        !may_lead_astray(code_, step, path.address) &&
        !(path.rsp_in_doubt == path.state.rsp() && is_far(path.address, step.target))) {
      open_.emplace_back(path).address = step.target;
    }
    if (step.flow != Flow::branch) return;
    if (before.effect == Effect::compare && path.state.registers[before.from].is_known()) {
      path.state.registers[kRsp] = path.state.registers[before.from];
    }
    open_.push_back(std::move(path));
  }

  void cross_call(Path path, const Step& call) {
    const Returns returns = callees_.returns(call, path.address);
    if (returns == Returns::surely) {
      open_.push_back(std::move(path));
    } else if (returns == Returns::perhaps &&
               (references_ != nullptr && !references_->is_cold_piece(path.address))) {
      const Value rsp = path.rsp_in_doubt = path.state.rsp();
      if (rsp.is_near(Value::first(kRsp)))
        path.phases |= static_cast<std::uint16_t>(1U << (rsp.offset & 15));
      path.state.call({}, false);
      behind_calls_.push_front(std::move(path));
    }
  }

  /// Puts `value` where the path has found it. False if that is in no register, and not the stack.
  bool plant(Value value, StackState& state) const {
    if (const std::uint64_t number = value.base - Value::kFirst; number < kGeneralRegisters) {
      state.registers[number] = Value::first(static_cast<unsigned>(number));
      return true;
    }
    if (value.base < Value::kFoundInSlot) return false;
    const Value place = origins_.at(value.base - Value::kFoundInSlot);
    state.store(place, {value.base});
    return place.is_near(Value::first(kRsp)) || place.is_near(Value::first(kRbp));
  }

  /// The caller's value of a register, if the code at the start has it anywhere.
  Value kept_value(unsigned number, const StackState& last, StackState& first) const {
    const Value value = last.registers[number];
    if (value.offset != 0 || !value.is_known()) return {};
    plant(value, first);
    if (value.base < Value::kFoundInSlot) return value;
    // A helper may load one of its caller's variables.
    const Value place = first.place_of(value);
    if (place.is_near(last.rsp()) && place.offset >= last.rsp().offset) return {};
    // What is pushed by way of rsp and popped by way of rbp looks as if it was there all along.
    const Value pushed = last.place_of(Value::first(number));
    return pushed.is_known() && !pushed.is_near(place) ? Value{} : value;
  }

  void try_exit(const Path& path, const Step& step) {
    // The PLT's first entry jumps as a stub does, but with two words pushed.
    if (step.flow == Flow::jump_by_slot) {
      const auto before = code_.bytes_at(path.address - step.length - 6);
      if (before[0] == 0xff && before[1] == 0x35) return;
    }
    Start start{address_};
    start.state.registers[kRsp] = Value::first(kRsp);
    start.state.registers[kRbp] = Value::first(kRbp);
    const Value cfa = start.caller.rsp = path.state.rsp().plus(8);
    const bool is_by_rsp = cfa.is_near(Value::first(kRsp));
    if (is_by_rsp && (cfa.offset < 8 || (path.phases & ~(1U << (cfa.offset & 15))) != 0)) return;
    if (!plant(cfa, start.state)) return;
    start.state.store(path.state.rsp(), {Value::kReturnAddress});
    start.caller.rbp = kept_value(kRbp, path.state, start.state);
    start.caller.rbx = kept_value(kRbx, path.state, start.state);
    start.caller.in_place = 0;
    for (const unsigned number : {kRbx, kRbp, 12U, 13U, 14U, 15U}) {
      if (path.state.registers[number] != Value::first(number)) continue;
      start.caller.in_place |= static_cast<std::uint16_t>(1U << number);
      start.state.registers[number] = Value::first(number);
    }
    found_ = std::move(start);
  }

  Code& code_;
  Callees& callees_;
  std::uint64_t address_;
  References* references_;
  std::deque<Path> open_;
  std::deque<Path> behind_calls_;
  std::unordered_set<std::uint64_t> seen_;
  StackState::Origins origins_;
  std::optional<Start> found_;
};

}  // namespace

std::optional<Start> find_way_out(Code& code, Callees& callees, std::uint64_t address,
                                  References* references) {
  return ExitSearch(code, callees, address, references).run();
}

}  // namespace callsift::inference
