#include <algorithm>

#include "unwinder/x86_64/libunwind_api.hpp"
#include "unwinder/x86_64/rule_screening.hpp"

namespace callsift::unwinder {

LibunwindApi libunwind{};

namespace {

bool describe_header(Visit& visit, unw_dyn_info_t& table) {
  const std::uint64_t header = visit.module.eh_frame_hdr;
  std::uint64_t encodings = 0;
  std::uint64_t count = 0;
  if (header == 0 || !visit.target->read(header, encodings) ||
      static_cast<std::uint32_t>(encodings) != kUsualIndex ||
      !visit.target->read(header + 8, count)) {
    return false;
  }
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.start_ip = visit.module.begin;
  table.u.rti.segbase = header;
  table.u.rti.table_data = header + 12;
  table.u.rti.table_len = static_cast<std::uint32_t>(count);
  return true;
}

// libunwind's tables hold 32-bit offsets, which need not reach. So it gets a table of one entry,
// whose offsets are both zero, at an address that no process has.
constexpr std::uint64_t kOnlyEntry = std::uint64_t{1} << 63;

bool describe_unindexed_rule(const CodeModule& module, std::uint64_t address,
                             unw_dyn_info_t& table) {
  const auto after =
      std::ranges::upper_bound(module.unindexed_rules, address, {}, &UnindexedRule::start);
  if (after == module.unindexed_rules.begin()) return false;
  table.format = UNW_INFO_FORMAT_IP_OFFSET;
  table.start_ip = after[-1].start;
  table.u.rti.segbase = after[-1].entry;
  table.u.rti.table_data = kOnlyEntry;
  table.u.rti.table_len = 1;
  return true;
}

int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t* info,
                   int need_unwind_info, void* argument) {
  auto& visit = *static_cast<Visit*>(argument);
  unw_dyn_info_t table{};
  table.end_ip = visit.module.end;
  const auto search = [&] {
    return libunwind.search_unwind_table(space, address, &table, info, need_unwind_info, argument);
  };
  int result = describe_header(visit, table) ? search() : -UNW_ENOINFO;
  if (result == -UNW_ENOINFO && describe_unindexed_rule(visit.module, address, table)) {
    result = search();
  }
  if (result != 0) return result;
  visit.function_start = info->start_ip;
  visit.function_end = info->end_ip;
  // Failing here would leak what libunwind has allocated.
  const auto* rules = static_cast<const RulesOfFunction*>(info->unwind_info);
  if (rules != nullptr) visit.is_safe_to_apply = are_safe_to_apply(*visit.target, *rules);
  return 0;
}

int access_mem(unw_addr_space_t, unw_word_t address, unw_word_t* word, int write, void* argument) {
  auto& visit = *static_cast<Visit*>(argument);
  if (write != 0 || visit.reads_left == 0) return -UNW_EINVAL;
  --visit.reads_left;
  if (address != kOnlyEntry && visit.target->read(address, *word)) return 0;
  *word = 0;
  if (address == kOnlyEntry) return 0;
  visit.failure = Stop::unreadable_memory;
  return -UNW_EINVAL;
}

int access_reg(unw_addr_space_t, unw_regnum_t number, unw_word_t* word, int write, void* argument) {
  auto& visit = *static_cast<Visit*>(argument);
  if (write != 0 || !visit.registers.knows(number)) {
    visit.failure = Stop::unknown_register;
    return -UNW_EBADREG;
  }
  *word = visit.registers.value[number];
  return 0;
}

}  // namespace

unw_accessors_t visit_accessors() {
  return {
      .find_proc_info = find_proc_info,
      .put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {},
      .get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int {
        return -UNW_ENOINFO;
      },
      .access_mem = access_mem,
      .access_reg = access_reg,
      .access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int {
        return -UNW_EBADREG;
      },
  };
}

}  // namespace callsift::unwinder
