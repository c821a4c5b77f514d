// Numbers the code that processes have mapped, for the cache of rules that they all share.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sink/mapped_files.hpp"
#include "unwinder/rule_cache.hpp"
#include "unwinder/target.hpp"

namespace callsift {

/// A forked child has its parent's, and so the rules that have been decoded.
struct LoadedCode : Placement {
  MappedFile& file;
  FileRules& rules;

  bool read(std::uint64_t address, std::uint64_t& word) const {
    return address - begin < end - begin && rules.code().read(address - bias, word);
  }
};

class CodeFiles {
 public:
  explicit CodeFiles(MappedFiles& files) : files_(files) {}

  /// Null if too many are in use.
  std::shared_ptr<LoadedCode> load(const FileView& view, const MapsLine& line);

  unwinder::RuleCache& rules() { return *rules_; }

 private:
  std::optional<unwinder::ModuleIndex> free_index();

  MappedFiles& files_;

  std::vector<std::weak_ptr<LoadedCode>> by_index_;
  std::vector<bool> is_reusable_;  // as of when the rules were last forgotten
  std::size_t next_index_ = 0;
  std::unique_ptr<unwinder::RuleCache> rules_ = std::make_unique<unwinder::RuleCache>();
};

}  // namespace callsift
