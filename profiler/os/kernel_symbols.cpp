#include "profiler/os/kernel_symbols.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

namespace callsift {
namespace {

constexpr std::uint64_t kPage = 4096;
constexpr std::uint64_t kLongestFunction = 1 << 20;

bool is_function(char type, std::string_view name) {
  return std::string_view("tTwW").find(type) != std::string_view::npos && name != "_etext" &&
         name != "_einittext";
}

/// The bytes before a function, and the pieces that the compiler split off, count as the function.
std::string_view plain_name(std::string_view name) {
  for (const std::string_view padding : {"__pfx_", "__cfi_"}) {
    if (name.starts_with(padding) && name != padding) name.remove_prefix(padding.size());
  }
  return name.substr(0, name.find('.', 1));
}

}  // namespace

KernelSymbols::KernelSymbols(std::string listing) : listing_(std::move(listing)) {
  for (std::string_view rest = listing_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    add(line);
  }
  // The image comes in order, and is most of the list.
  const auto unsorted = std::ranges::is_sorted_until(entries_, {}, &Entry::address);
  std::ranges::stable_sort(unsorted, entries_.end(), {}, &Entry::address);
  std::ranges::inplace_merge(entries_, unsorted, {}, &Entry::address);
}

// "ffffffffc0a01230 t ext4_sync_file\t[ext4]"
void KernelSymbols::add(std::string_view line) {
  std::uint64_t address = 0;
  const auto [stop, error] = std::from_chars(line.data(), line.data() + line.size(), address, 16);
  line.remove_prefix(stop - line.data());
  if (error != std::errc() || address == 0 || line.size() < 4 || line[0] != ' ' || line[2] != ' ') {
    return;
  }
  const char type = line[1];
  if (type == 'a' || type == 'A') return;  // a number, and no address
  line.remove_prefix(3);
  const std::string_view name = line.substr(0, line.find('\t'));
  const std::string_view owner = line.substr(name.size());
  const bool is_loaded = owner.starts_with("\t[") && owner.ends_with(']');

  Entry entry{.address = address,
              .module = module_named(is_loaded ? owner.substr(2, owner.size() - 3) : "")};
  if (is_function(type, name)) {
    entry.name_at = name.data() - listing_.data();
    entry.name_size = static_cast<std::uint32_t>(name.size());
    modules_[entry.module].begin = std::min(modules_[entry.module].begin, address);
  }
  entries_.push_back(entry);
}

std::uint32_t KernelSymbols::module_named(std::string_view name) {
  // A module's symbols come together.
  for (std::size_t index = modules_.size(); index-- > 0;) {
    if (modules_[index].name == name) return static_cast<std::uint32_t>(index);
  }
  modules_.push_back({std::string(name)});
  return static_cast<std::uint32_t>(modules_.size() - 1);
}

std::optional<KernelSymbol> KernelSymbols::find(std::uint64_t address) const {
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
  if (next == entries_.begin()) return std::nullopt;
  const std::uint64_t begin = std::prev(next)->address;
  // Of aliases, perf shows the one that is listed last.
  const Entry* entry = nullptr;
  for (auto alias = next; entry == nullptr && alias != entries_.begin();) {
    if ((--alias)->address != begin) break;
    if (alias->name_size != 0) entry = &*alias;
  }
  if (entry == nullptr) return std::nullopt;

  // No sizes are listed. Past a module's last function may lie code that was loaded since, so like
  // perf we give that function only up to the end of the next page.
  const std::uint64_t room = next == entries_.end() ? UINT64_MAX : next->address - begin;
  const bool is_last = room > kLongestFunction || next->module != entry->module;
  const std::uint64_t size = is_last ? std::min(room, 2 * kPage - begin % kPage) : room;
  if (address - begin >= size) return std::nullopt;
  const Module& module = modules_[entry->module];
  return KernelSymbol{
      plain_name(std::string_view(listing_).substr(entry->name_at, entry->name_size)), module.name,
      begin, begin + size, module.begin};
}

}  // namespace callsift
