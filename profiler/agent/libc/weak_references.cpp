#include "profiler/agent/libc/weak_references.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/system_call.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/dynamic_section.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

bool is_idle(const char* name) {
  return std::ranges::any_of(next_functions(), [&](const NextFunction& function) {
    return !function.was_found() && unwinder::is_same_name(function.name, name);
  });
}

const Elf64_Phdr* segment_holding(const dl_phdr_info& object, Elf64_Word type, Elf64_Addr address) {
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type == type && address - segment.p_vaddr < segment.p_memsz) return &segment;
  }
  return nullptr;
}

void set_to_null(const dl_phdr_info& object, Elf64_Addr address) {
  auto& place = *reinterpret_cast<std::uint64_t*>(object.dlpi_addr + address);
  const Elf64_Phdr* loaded = segment_holding(object, PT_LOAD, address);
  if (place == 0 || loaded == nullptr || (loaded->p_flags & PF_W) == 0) return;
  // The loader has made this segment read-only, but for a last page that it only partly fills.
  const Elf64_Phdr* fixed = segment_holding(object, PT_GNU_RELRO, address);
  const bool is_fixed =
      fixed != nullptr && address / kPageSize < (fixed->p_vaddr + fixed->p_memsz) / kPageSize;
  const std::uint64_t page = (object.dlpi_addr + address) / kPageSize * kPageSize;
  if (is_fixed && system_call(SYS_mprotect, page, kPageSize, PROT_READ | PROT_WRITE) != 0) return;
  place = 0;
  if (is_fixed) system_call(SYS_mprotect, page, kPageSize, PROT_READ);
}

int withdraw_from(dl_phdr_info* object, std::size_t, void*) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto segment = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (segment == segments.end()) return 0;
  const unwinder::DynamicSection dynamic(
      object->dlpi_addr, reinterpret_cast<const Elf64_Dyn*>(object->dlpi_addr + segment->p_vaddr));
  for (const Elf64_Rela& relocation : dynamic.relocations().front()) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
    const Elf64_Sym& symbol = dynamic.symbol_of(relocation);
    if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_WEAK &&
        is_idle(dynamic.name_of(symbol))) {
      set_to_null(*object, relocation.r_offset);
    }
  }
  return 0;
}

}  // namespace

void withdraw_idle_wrappers() {
  if (is_idle("pthread_create")) dl_iterate_phdr(withdraw_from, nullptr);
}

}  // namespace callsift::agent
