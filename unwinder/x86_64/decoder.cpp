#include "unwinder/x86_64/decoder.hpp"

#include <dlfcn.h>

#include <cstring>

#include "unwinder/x86_64/code_patterns.hpp"
#include "unwinder/x86_64/libunwind_api.hpp"
#include "unwinder/x86_64/read_ahead.hpp"
#include "unwinder/x86_64/row.hpp"

// Never run: three bytes of code whose rules are known, to prove the layout of libunwind's rows.
asm(R"(
  .pushsection .text
  .type callsift_known_rules, @function
callsift_known_rules:
  .cfi_startproc
  .cfi_def_cfa %rsp, 72
  .cfi_offset %rbx, -24
  nop
  .cfi_def_cfa %rbp, 16
  .cfi_offset %rbp, -16
  .cfi_same_value %rbx
  nop
  .cfi_undefined %rip
  nop
  .cfi_endproc
  .size callsift_known_rules, . - callsift_known_rules
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] char callsift_known_rules[];

namespace callsift::unwinder {
namespace {

bool layout_is_proved = false;

// Room for the row of any libunwind, of which we may know only the size.
struct FoundRow {
  std::uint64_t address = 0;
  std::size_t size = 0;
  alignas(8) std::array<std::byte, 1024> bytes;
};

int keep_matching_row(void* token, void* row, std::size_t size, unw_word_t begin, unw_word_t end) {
  auto& found = *static_cast<FoundRow*>(token);
  if (found.address < begin || found.address >= end) return 0;
  if (size <= found.bytes.size()) {
    std::memcpy(found.bytes.data(), row, size);
    found.size = size;
  }
  return -UNW_ESTOPUNWIND;
}

// Returns libunwind's status. A row was found if `row.size` is not 0.
int find_row(Visit& visit, Frame frame, unw_cursor_t& cursor, FoundRow& row) {
  row.address = frame.lookup_address();
  visit.registers.set(kRip, row.address);
  visit.registers.known |= Registers::bit(kRsp);
  const int status = libunwind.init_remote(&cursor, libunwind.space, &visit);
  return status < 0 ? status : libunwind.reg_states_iterate(&cursor, keep_matching_row, &row);
}

Rule rule_from_row(Target& target, const CodeModule& module, Frame frame) {
  Visit visit{target, module};
  unw_cursor_t cursor;
  FoundRow found;
  const int status = find_row(visit, frame, cursor, found);
  if (found.size == 0) {
    return {.kind = status == -UNW_ENOINFO ? Rule::Kind::missing : Rule::Kind::broken};
  }
  if (!layout_is_proved || found.size != sizeof(Row)) return {.kind = Rule::Kind::elaborate};
  Row row;
  std::memcpy(&row, found.bytes.data(), sizeof row);
  return compact(row);
}

bool known_rules_decode_rightly() {
  struct : Target {
    bool read(std::uint64_t address, std::uint64_t& word) override {
      asm("mov (%1), %0" : "=r"(word) : "r"(address));  // whole words, past a sanitizer's eyes
      return true;
    }
    const CodeModule* module_at(std::uint64_t) override { return nullptr; }
  } self;
  dl_find_object object{};
  if (_dl_find_object(callsift_known_rules, &object) != 0) return false;
  const auto start = reinterpret_cast<std::uint64_t>(callsift_known_rules);
  const CodeModule module{start, start + 3, reinterpret_cast<std::uint64_t>(object.dlfo_eh_frame)};
  const auto rule_at = [&](std::uint64_t offset) {
    return rule_from_row(self, module, Frame(Instruction{start + offset}, 0));
  };
  return rule_at(0) == Rule{.cfa_offset = 72, .rbx_slot = -3, .kind = Rule::Kind::from_rsp} &&
         rule_at(1) == Rule{.cfa_offset = 16, .rbp_slot = -2, .kind = Rule::Kind::from_rbp} &&
         rule_at(2) == Rule{.kind = Rule::Kind::root};
}

}  // namespace

bool attach_libunwind(void* library) {
  if (library == nullptr || !bind_libunwind(library)) return false;
  layout_is_proved = true;  // on trial
  layout_is_proved = known_rules_decode_rightly();
  return true;
}

bool rows_are_understood() { return layout_is_proved; }

Rule decode_rule(Target& target, const CodeModule& module, Frame frame) {
  // A row does not say whether it belongs to a signal frame.
  if (is_signal_trampoline(target, frame)) return {.kind = Rule::Kind::signal_frame};
  if (frame.is_return_address() && frame.address() == target.fiber_root) {
    return {.kind = Rule::Kind::root};
  }
  const Rule rule = rule_from_row(target, module, frame);
  if (rule.kind != Rule::Kind::missing) return rule;
  if (is_about_to_leave(target, frame)) return {.cfa_offset = 8, .kind = Rule::Kind::from_rsp};
  if (module.is_loader || is_end_of_boost_fiber(target, frame)) return {.kind = Rule::Kind::root};
  return rule_by_reading_ahead(target, frame);
}

std::uint64_t function_start(Target& target, const CodeModule& module, Frame frame) {
  Visit visit{target, module};
  unw_cursor_t cursor;
  FoundRow row;
  find_row(visit, frame, cursor, row);
  return visit.function_start;
}

bool step_through_libunwind(Target& target, const CodeModule& module, Frame frame,
                            Registers& registers, Stop& stop) {
  Visit visit{target, module, registers};
  unw_cursor_t cursor;
  FoundRow row;
  find_row(visit, frame, cursor, row);
  visit.reads_left = 2048;  // ample for true expressions, and soon ends one that loops
  const int status = row.size == 0 ? -1 : libunwind.apply_reg_state(&cursor, row.bytes.data());
  if (status <= 0) {
    stop = status == 0 ? Stop::root : visit.failure;
    return false;
  }
  registers.known = 0;
  registers.after_call = true;
  for (const unsigned number : {kRip, kRsp, kRbp, kRbx, 12U, 13U, 14U, 15U}) {
    unw_word_t value = 0;
    if (libunwind.get_reg(&cursor, static_cast<int>(number), &value) == 0) {
      registers.set(number, value);
    }
  }
  return true;
}

}  // namespace callsift::unwinder
