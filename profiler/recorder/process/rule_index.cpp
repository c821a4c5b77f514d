#include "profiler/recorder/process/rule_index.hpp"

#include <fmt/format.h>

#include <cstring>

#include "unwinder/unindexed_rules.hpp"

namespace callsift {

void RuleIndex::fill(unwinder::CodeModule& module, const Descriptor& file, std::uint64_t bias) {
  if (!file) return;
  const auto allocate = [](void* owner, std::size_t size) -> void* {
    auto& storage = static_cast<RuleIndex*>(owner)->storage_;
    storage.resize(size / 8 + 2);
    return storage.data();
  };
  const std::span<unwinder::UnindexedRule> rules =
      unwinder::find_unindexed_rules(fmt::format("/proc/self/fd/{}", file.get()).c_str(), bias,
                                     module.eh_frame_hdr != 0, allocate, this);
  const auto begin = reinterpret_cast<std::uint64_t>(storage_.data());
  for (unwinder::UnindexedRule& rule : rules) {
    if (rule.entry - begin < 8 * storage_.size()) rule.entry |= kMadeUp;
  }
  module.unindexed_rules = rules;
}

bool RuleIndex::read(std::uint64_t address, std::uint64_t& word) const {
  const std::uint64_t offset = address - kMadeUp - reinterpret_cast<std::uint64_t>(storage_.data());
  if (storage_.empty() || offset > 8 * (storage_.size() - 1)) return false;
  std::memcpy(&word, reinterpret_cast<const char*>(storage_.data()) + offset, sizeof word);
  return true;
}

}  // namespace callsift
