#include "profiler/agent/signal/loader_search.hpp"

#include <link.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "profiler/agent/signal/own_process.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "unwinder/loaded_elf.hpp"

namespace callsift::agent {
namespace {

/// The public part of a `link_map`.
struct Link {
  std::uint64_t bias;
  const char* name;
  std::uint64_t dynamic;
  std::uint64_t next;
  std::uint64_t previous;

  // Linkers put a library's start at address 0, and its code before its dynamic section.
  bool holds(std::uint64_t address) const {
    return bias != 0 && bias <= address && address < dynamic;
  }
};
static_assert(offsetof(Link, previous) == offsetof(link_map, l_prev));

/// Where a library's link was last seen. Threads may tear one, which checking it then shows.
struct Hint {
  std::atomic<std::uint64_t> begin;
  std::atomic<std::uint64_t> end;
  std::atomic<std::uint64_t> link;
};

constinit std::array<Hint, 128> hints{};
constinit std::atomic<unsigned> hints_made{0};

// The kernel's copy cannot fault even if the link is freed at that moment. Where a seccomp filter
// might punish that call, we keep away while the loader is freeing, and probe just before reading.
bool read_link(OwnProcess& memory, std::uint64_t address, Link& link) {
  if (process.kernel_may_copy) {
    const iovec to{&link, sizeof link};
    const iovec from{reinterpret_cast<void*>(address), sizeof link};
    return system_call(SYS_process_vm_readv, system_call(SYS_gettid), &to, 1, &from, 1, 0) ==
           sizeof link;
  }
  memory.forget_probes();
  return *static_cast<volatile decltype(r_debug::r_state)*>(&process.debugger_view->r_state) !=
             r_debug::RT_DELETE &&
         read_bytes(memory, address, &link, sizeof link);
}

bool has_elf_header(OwnProcess& memory, std::uint64_t address) {
  std::uint64_t word = 0;
  return memory.read(address, word) && std::memcmp(&word, ELFMAG, SELFMAG) == 0;
}

bool follow_hint(OwnProcess& memory, std::uint64_t address, Link& link) {
  for (Hint& hint : hints) {
    if (address < hint.begin || address >= hint.end) continue;
    const std::uint64_t place = hint.link;
    Link before{};
    if (read_link(memory, place, link) && link.holds(address) &&
        read_link(memory, link.previous, before) && before.next == place) {
      return true;
    }
    hint.end = 0;
  }
  return false;
}

// Each namespace that `dlmopen` makes has an `r_debug` of its own, somewhere in the loader's data.
template <class Visit>
void for_each_list(OwnProcess& memory, Visit visit) {
  constexpr std::uint64_t kNamespacesSize = 2560;
  if (visit(process.first_unloadable_link) || process.loader_data == 0) return;
  for (std::uint64_t view = process.loader_data, word = 0;
       view < process.loader_data + kNamespacesSize; view += sizeof word) {
    if (memory.read(view + offsetof(r_debug, r_brk), word) &&
        word == process.debugger_view->r_brk &&
        memory.read(view + offsetof(r_debug, r_map), word) && visit(word)) {
      return;
    }
  }
}

}  // namespace

bool LoaderSearch::search_lists(OwnProcess& memory, std::uint64_t address, LoadedLibrary& library) {
  Gap gap{0, UINT64_MAX};
  library.begin = 0;
  for_each_list(memory, [&](std::uint64_t place) {
    Link link{};
    // Freed links may lead in a circle.
    for (unsigned count = 0;
         place != 0 && count < protocol::kMaxModules && read_link(memory, place, link);
         ++count, place = link.next) {
      if (link.holds(address) && has_elf_header(memory, link.bias)) {
        Hint& hint = hints[hints_made++ % hints.size()];
        hint.link = place;
        library = {hint.begin = link.bias, hint.end = link.dynamic, link.name};
        return true;
      }
      if (link.dynamic <= address) gap.begin = std::max(gap.begin, link.dynamic);
      if (link.bias > address) gap.end = std::min(gap.end, link.bias);
    }
    return false;
  });
  if (library.begin == 0) gaps_[gap_count_++ % gaps_.size()] = gap;
  return library.begin != 0;
}

bool LoaderSearch::find(OwnProcess& memory, std::uint64_t address, LoadedLibrary& library) {
  if (process.find_object != nullptr) {
    FoundObject object;
    if (process.find_object(address, &object) != 0) return false;
    library = {object.begin, reinterpret_cast<std::uint64_t>(object.link->l_ld),
               object.link->l_name};
    return true;
  }
  if (Link link{}; follow_hint(memory, address, link)) {
    library = {link.bias, link.dynamic, link.name};
    return true;
  }
  // A search takes a system call for each library, and code made at run time would cause many.
  const auto is_in = [&](const Gap& gap) { return gap.begin <= address && address < gap.end; };
  return !std::ranges::any_of(gaps_, is_in) && !memory.is_generated_code(address) &&
         search_lists(memory, address, library);
}

}  // namespace callsift::agent
