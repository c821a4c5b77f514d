#include "unwinder/x86_64/row.hpp"

#include <cstring>
#include <utility>

namespace callsift::unwinder {
namespace {

// To learn what a row does, it is applied to made-up registers. No process has such addresses, and
// they lie so far apart that a result shows which register it came from, and by what offset.
constexpr unsigned kSpacingBits = 48;
constexpr std::uint64_t made_up(unsigned number) {
  return std::uint64_t{0x100 + number} << kSpacingBits;
}
constexpr std::uint64_t nearest_register(std::uint64_t value) {
  return (value - made_up(0) + (std::uint64_t{1} << (kSpacingBits - 1))) >> kSpacingBits;
}

// A word that is read from a made-up address is that address, with this mark.
constexpr std::uint64_t kWasRead = std::uint64_t{1} << 62;

// An expression may do anything with its registers. It has to read its own bytes, and here cannot.
struct MadeUpMemory final : Target {
  bool read(std::uint64_t address, std::uint64_t& word) override {
    word = address | kWasRead;
    return nearest_register(address) < kRip;
  }
  const CodeModule* module_at(std::uint64_t) override { return nullptr; }
};

bool find_slot(const Registers& caller, unsigned number, std::int8_t& slot) {
  if (!caller.knows(number)) return false;
  if (caller.value[number] == made_up(number)) return true;
  const auto offset =
      static_cast<std::int64_t>(caller.value[number] - (caller.value[kRsp] | kWasRead));
  if (offset == 0 || offset % 8 != 0 || !std::in_range<std::int8_t>(offset / 8)) return false;
  slot = static_cast<std::int8_t>(offset / 8);
  return true;
}

Rule::Kind kind_of_base(std::uint64_t cfa_register) {
  switch (cfa_register) {
    case kRsp:
      return Rule::Kind::from_rsp;
    case kRbp:
      return Rule::Kind::from_rbp;
    case kRbx:
      return Rule::Kind::from_rbx;
    default:
      return Rule::Kind::elaborate;
  }
}

Rule rule_that_gives(const Registers& caller) {
  const std::uint64_t cfa = caller.value[kRsp];
  const std::uint64_t base = nearest_register(cfa);
  const auto offset = static_cast<std::int64_t>(cfa - made_up(static_cast<unsigned>(base)));
  Rule rule{.cfa_offset = static_cast<std::int32_t>(offset), .kind = kind_of_base(base)};
  const bool is_ordinary = rule.kind != Rule::Kind::elaborate && rule.cfa_offset == offset &&
                           caller.value[kRip] == ((cfa - 8) | kWasRead) &&
                           find_slot(caller, kRbp, rule.rbp_slot) &&
                           find_slot(caller, kRbx, rule.rbx_slot);
  return is_ordinary ? rule : Rule{.kind = Rule::Kind::elaborate};
}

}  // namespace

int Row::keep_if_matching(void* self, void* row, std::size_t size, unw_word_t begin,
                          unw_word_t end) {
  auto& wanted = *static_cast<Row*>(self);
  if (wanted.address_ < begin || wanted.address_ >= end) return 0;
  wanted.range_ = {begin, end};
  wanted.is_found_ = size <= wanted.bytes_.size() && wanted.visit_.is_safe_to_apply;
  if (wanted.is_found_) std::memcpy(wanted.bytes_.data(), row, size);
  return -UNW_ESTOPUNWIND;
}

Row::Row(Visit& visit, Frame frame) : visit_(visit), address_(frame.lookup_address()) {
  visit.registers.set(kRip, address_);
  if (!visit.registers.knows(kRsp)) visit.registers.set(kRsp, made_up(kRsp));
  status_ = libunwind.init_remote(&cursor_, libunwind.space, &visit);
  if (status_ >= 0) status_ = libunwind.reg_states_iterate(&cursor_, keep_if_matching, this);
}

int Row::apply(Registers& registers) {
  visit_.reads_left = 2048;  // ample for true expressions, and soon ends one that loops
  const int status = is_found_ ? libunwind.apply_reg_state(&cursor_, bytes_.data()) : -1;
  if (status <= 0) return status;
  registers.known = 0;
  registers.after_call = true;
  for (const unsigned number : {kRip, kRsp, kRbp, kRbx, 12U, 13U, 14U, 15U}) {
    unw_word_t value = 0;
    if (libunwind.get_reg(&cursor_, static_cast<int>(number), &value) == 0) {
      registers.set(number, value);
    }
  }
  return 1;
}

Rule Row::compact() {
  if (!is_found_) {
    return {.kind = status_ == -UNW_ENOINFO ? Rule::Kind::missing : Rule::Kind::broken};
  }
  MadeUpMemory memory;
  Target* const real_memory = std::exchange(visit_.target, &memory);
  for (unsigned number = 0; number < kRip; ++number) visit_.registers.set(number, made_up(number));
  Registers caller;
  const int status = apply(caller);
  visit_.target = real_memory;
  if (status > 0) return rule_that_gives(caller);
  return {.kind = status == 0 ? Rule::Kind::root : Rule::Kind::elaborate};
}

}  // namespace callsift::unwinder
