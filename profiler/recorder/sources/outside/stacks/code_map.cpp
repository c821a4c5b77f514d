#include "profiler/recorder/sources/outside/stacks/code_map.hpp"

#include <algorithm>

namespace callsift {
namespace {

bool is_of_file(const MapsLine& line) {
  return line.path == kVdsoPath || (line.path.starts_with('/') && !holds_generated_code(line));
}

}  // namespace

CodeMap::CodeMap(const CodeMap& parents, pid_t pid)
    : fiber_root(parents.fiber_root), files_(parents.files_), view_(pid, parents.view_) {
  for (const Entry& entry : parents.entries_) entries_.push_back({entry.loaded});
}

void CodeMap::add(const MapsLine& line) {
  std::shared_ptr<LoadedCode> loaded = is_of_file(line) ? files_.load(view_, line) : nullptr;
  const Entry* known = entry_at(line.begin);
  if (loaded && known != nullptr && &known->loaded->file == &loaded->file &&
      known->loaded->bias == loaded->bias) {
    return;
  }
  const unwinder::CodeModule taken =
      loaded ? loaded->code : unwinder::CodeModule{line.begin, line.end};
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.loaded->code.begin < taken.end && taken.begin < entry.loaded->code.end;
  });
  if (!loaded) return;
  const auto after = std::ranges::upper_bound(
      entries_, taken.begin, {}, [](const Entry& entry) { return entry.loaded->code.begin; });
  enter(*entries_.insert(after, {std::move(loaded)}));
}

void CodeMap::enter(Entry& entry) {
  if (space_ == nullptr) return;
  const LoadedCode& loaded = *entry.loaded;
  entry.module = &space_->add_module({loaded.bias, loaded.begin, loaded.end, &loaded.file});
}

void CodeMap::enter_into(AddressSpace& space) {
  space_ = &space;
  for (Entry& entry : entries_) enter(entry);
}

const CodeMap::Entry* CodeMap::entry_at(std::uint64_t address) const {
  const auto entry = std::ranges::upper_bound(
      entries_, address, {}, [](const Entry& one) { return one.loaded->code.end; });
  return entry != entries_.end() && entry->loaded->code.contains(address) ? &*entry : nullptr;
}

LoadedCode* CodeMap::code_at(std::uint64_t address) const {
  const Entry* entry = entry_at(address);
  return entry != nullptr ? entry->loaded.get() : nullptr;
}

MappedModule* CodeMap::module_of(unwinder::Frame frame) const {
  const Entry* entry = entry_at(frame.lookup_address());
  return entry != nullptr ? entry->module : nullptr;
}

bool CodeMap::read(std::uint64_t address, std::uint64_t& word) const {
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return entry.loaded->read(address, word); });
}

}  // namespace callsift
