#include "profiler/agent/signal/modules/loader_search.hpp"

#include <link.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "profiler/agent/signal/modules/in_process_target.hpp"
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
};
static_assert(offsetof(Link, previous) == offsetof(link_map, l_prev));

struct PlacedLink {
  std::uint64_t place = 0;
  Link link{};
};

/// A library as it was last seen.
struct Hint {
  std::atomic<std::uint64_t> begin, end, place, bias, dynamic;
};

constinit std::array<Hint, 128> hints{};
constinit std::atomic<unsigned> hints_made{0};

// The kernel's copy cannot fault even if another thread frees the memory at that moment. Where a
// seccomp filter might kill for that call, we probe just before reading.
template <class Value>
bool copy(InProcessTarget& memory, std::uint64_t address, Value& value) {
  if (process.kernel_may_copy) {
    const iovec to{&value, sizeof value};
    const iovec from{reinterpret_cast<void*>(address), sizeof value};
    return system_call(SYS_process_vm_readv, system_call(SYS_gettid), &to, 1, &from, 1, 0) ==
           sizeof value;
  }
  memory.forget_probes();
  return read_bytes(memory, address, &value, sizeof value);
}

bool is_safe_to_search() {
  return process.kernel_may_copy ||
         static_cast<volatile r_debug*>(process.debugger_view)->r_state != r_debug::RT_DELETE;
}

// A link that has been freed may look as it did, but its neighbour no longer leads to it.
bool is_listed(InProcessTarget& memory, std::uint64_t place, const Link& link) {
  const bool is_first = link.previous == 0;
  Link neighbour{};
  return copy(memory, is_first ? link.next : link.previous, neighbour) &&
         (is_first ? neighbour.previous : neighbour.next) == place;
}

bool follow_hint(InProcessTarget& memory, std::uint64_t address, LoadedLibrary& library) {
  for (Hint& hint : hints) {
    const std::uint64_t begin = hint.begin;
    if (address < begin || address >= hint.end) continue;
    const std::uint64_t place = hint.place;
    Link link{};
    if (copy(memory, place, link) && link.bias == hint.bias && link.dynamic == hint.dynamic &&
        is_listed(memory, place, link) && begin == hint.begin) {
      library = {begin, link.dynamic, link.name};
      return true;
    }
    hint.end = 0;
  }
  return false;
}

// Each namespace that `dlmopen` makes has an `r_debug` of its own, somewhere in the loader's data.
template <class Visit>
void for_each_link(InProcessTarget& memory, Visit visit) {
  const auto follow = [&](std::uint64_t place) {
    Link link{};
    // Freed links may lead in a circle.
    for (unsigned count = 0; place != 0 && count < protocol::kMaxModules && is_safe_to_search() &&
                             copy(memory, place, link);
         ++count, place = link.next) {
      visit(PlacedLink{place, link});
    }
  };
  follow(process.first_unloadable_link);
  constexpr std::uint64_t kNamespacesSize = 2560;
  for (std::uint64_t offset = 0, word = 0; process.loader_data != 0 && offset < kNamespacesSize;
       offset += sizeof word) {
    const std::uint64_t view = process.loader_data + offset;
    if (memory.read(view + offsetof(r_debug, r_brk), word) &&
        word == process.debugger_view->r_brk &&
        memory.read(view + offsetof(r_debug, r_map), word)) {
      follow(word);
    }
  }
}

// The end of its code. 0 if the library's ELF header is not at `begin`.
std::uint64_t end_of(InProcessTarget& memory, const Link& link, std::uint64_t begin) {
  struct {
    Elf64_Ehdr file;
    std::array<Elf64_Phdr, 24> segments;
  } headers;
  if (!copy(memory, begin, headers) || std::memcmp(headers.file.e_ident, ELFMAG, SELFMAG) != 0) {
    return 0;
  }
  std::span<Elf64_Phdr> segments = headers.segments;
  if (headers.file.e_phoff != sizeof headers.file &&
      !copy(memory, begin + headers.file.e_phoff, headers.segments)) {
    return 0;
  }
  std::uint64_t end = 0;
  bool is_this_library = false;
  for (const Elf64_Phdr& segment :
       segments.first(std::min<std::size_t>(headers.file.e_phnum, segments.size()))) {
    const std::uint64_t start = link.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      end = std::max(end, start + segment.p_memsz);
    if (segment.p_type == PT_DYNAMIC) is_this_library = start == link.dynamic;
  }
  return is_this_library ? end : 0;
}

// Most libraries are linked at address 0. In the rest, the hash table follows the headers.
AddressRange range_of(InProcessTarget& memory, const Link& link) {
  if (const std::uint64_t end = end_of(memory, link, link.bias)) return {link.bias, end};
  Elf64_Dyn entry{};
  for (std::uint64_t at = link.dynamic;
       copy(memory, at, entry) && entry.d_tag != DT_NULL && at - link.dynamic < protocol::kPageSize;
       at += sizeof entry) {
    if (entry.d_tag != DT_GNU_HASH && entry.d_tag != DT_HASH) continue;
    const std::uint64_t begin = entry.d_un.d_ptr / protocol::kPageSize * protocol::kPageSize;
    if (const std::uint64_t end = end_of(memory, link, begin)) return {begin, end};
  }
  return {link.dynamic, link.dynamic};
}

void leave_hint(const PlacedLink& found, AddressRange range) {
  Hint& hint = hints[hints_made++ % hints.size()];
  hint.end = 0;
  hint.begin = range.begin;
  hint.place = found.place;
  hint.bias = found.link.bias;
  hint.dynamic = found.link.dynamic;
  hint.end = range.end;
}

}  // namespace

// A link gives one address that is sure to lie in its library. So only the nearest on each side
// can hold the one that is wanted.
bool LoaderSearch::search_lists(InProcessTarget& memory, std::uint64_t address,
                                LoadedLibrary& library) {
  PlacedLink below;
  PlacedLink above{.link = {.dynamic = UINT64_MAX}};
  for_each_link(memory, [&](const PlacedLink& one) {
    const std::uint64_t dynamic = one.link.dynamic;
    if (dynamic <= address && dynamic > below.link.dynamic) below = one;
    if (dynamic > address && dynamic < above.link.dynamic) above = one;
  });
  AddressRange gap{0, UINT64_MAX};
  for (const PlacedLink* candidate : {&above, &below}) {
    if (candidate->place == 0 || !is_safe_to_search()) continue;
    const AddressRange range = range_of(memory, candidate->link);
    if (range.contains(address)) {
      leave_hint(*candidate, range);
      library = {range.begin, candidate->link.dynamic, candidate->link.name};
      return true;
    }
    candidate == & above ? gap.end = range.begin : gap.begin = range.end;
  }
  gaps_[gap_count_++ % gaps_.size()] = gap;
  return false;
}

bool LoaderSearch::find(InProcessTarget& memory, std::uint64_t address, LoadedLibrary& library) {
  if (process.find_object != nullptr) {
    FoundObject object;
    if (process.find_object(address, &object) != 0) return false;
    library = {object.begin, reinterpret_cast<std::uint64_t>(object.link->l_ld),
               object.link->l_name, object.link->l_addr, object.end};
    return true;
  }
  if (follow_hint(memory, address, library)) return true;
  // A search takes a system call for each library, and code made at run time would cause many.
  return std::ranges::none_of(gaps_, [&](AddressRange gap) { return gap.contains(address); }) &&
         !memory.is_generated_code(address) && search_lists(memory, address, library);
}

}  // namespace callsift::agent
