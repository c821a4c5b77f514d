#include "profiler/recorder/sources/outside/stacks/code_files.hpp"

#include <algorithm>

namespace callsift {

// Rules are remembered by index, so before any is used again, all are forgotten.
std::optional<unwinder::ModuleIndex> CodeFiles::free_index() {
  for (std::size_t tries = 0; tries < unwinder::kNoModule; ++tries) {
    if (next_index_ == unwinder::kNoModule) {
      next_index_ = 0;
      rules_ = std::make_unique<unwinder::RuleCache>();
      const auto is_free = [](const auto& loaded) { return loaded.expired(); };
      is_reusable_.clear();
      std::ranges::transform(by_index_, std::back_inserter(is_reusable_), is_free);
    }
    const std::size_t index = next_index_++;
    if (index == by_index_.size()) by_index_.emplace_back();
    if (is_reusable_.empty() || is_reusable_[index])
      return static_cast<unwinder::ModuleIndex>(index);
  }
  return std::nullopt;
}

std::shared_ptr<LoadedCode> CodeFiles::load(const FileView& view, const MapsLine& line) {
  MappedFile& mapped = files_.find(view, line);
  FileRules& rules = files_.rules_of(mapped);
  const std::optional<unwinder::ModuleIndex> index = free_index();
  if (!index) return nullptr;
  // Not `make_shared`, whose memory a weak pointer would keep.
  std::shared_ptr<LoadedCode> loaded(new LoadedCode{rules.code().place(line), mapped, rules});
  loaded->code.index = *index;
  by_index_[*index] = loaded;
  return loaded;
}

}  // namespace callsift
