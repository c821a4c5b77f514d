#include "unwinder/x86_64/row.hpp"

#include <utility>

#include "unwinder/x86_64/registers.hpp"

namespace callsift::unwinder {
namespace {

using Where = Row::Where;

bool saved_slot(const Row& row, unsigned column, std::int8_t& slot) {
  if (row.where[column] == Where::same) return true;
  const std::int64_t offset = row.value[column];
  if (row.where[column] != Where::at_cfa_offset || offset == 0 || offset % 8 != 0 ||
      !std::in_range<std::int8_t>(offset / 8)) {
    return false;
  }
  slot = static_cast<std::int8_t>(offset / 8);
  return true;
}

Rule::Kind kind_of_base(std::int64_t cfa_register) {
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

}  // namespace

Rule compact(const Row& row) {
  if (row.return_column == kRip && row.where[kRip] == Where::undefined) {
    return {.kind = Rule::Kind::root};
  }
  Rule rule{.cfa_offset = static_cast<std::int32_t>(row.value[Row::kCfaOffset]),
            .kind = kind_of_base(row.value[Row::kCfaRegister])};
  const bool ordinary = row.return_column == kRip && row.where[kRip] == Where::at_cfa_offset &&
                        row.value[kRip] == -8 && row.where[kRsp] == Where::same &&
                        row.where[Row::kCfaRegister] == Where::in_register &&
                        rule.cfa_offset == row.value[Row::kCfaOffset] &&
                        saved_slot(row, kRbp, rule.rbp_slot) &&
                        saved_slot(row, kRbx, rule.rbx_slot);
  return ordinary ? rule : Rule{.kind = Rule::Kind::elaborate};
}

}  // namespace callsift::unwinder
