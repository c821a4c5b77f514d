// A program may ask whether its glibc has a function, by `dlsym` or a weak reference such as
// `if (pthread_create)`. A wrapper with nothing behind it must not make the answer yes. This
// withdraws those while the loader is still relocating, since any constructor may ask.
//
// At that time nothing has started, so no function of libc's is called through the PLT.
#include <link.h>

#include <algorithm>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/libc/patching.hpp"
#include "profiler/protocol/x86_64/abi.hpp"
#include "unwinder/dynamic_section.hpp"

// Only its version matters, which is that of libpthread's functions. A wrapper that is given it
// still serves a library that brings libpthread along, and is found by nobody who names no version.
CALLSIFT_EXPORT void callsift_withdrawn() {}
CALLSIFT_ONLY_FOR(callsift_withdrawn, "2.2.5");

namespace callsift::agent {
namespace {

using unwinder::DynamicSection;

void hide_wrappers(const dl_phdr_info& agent, const DynamicSection& dynamic) {
  const Elf64_Half withdrawn = *dynamic.version_of("callsift_withdrawn");
  for (const NextFunction& function : next_functions()) {
    const Elf64_Half* version = dynamic.version_of(function.name);
    if (version != nullptr && !is_defined_after_agent(function.name)) {
      overwrite(agent, *version, withdrawn);
    }
  }
}

bool is_idle_wrapper(const char* name) {
  const auto has_name = [&](const NextFunction& one) {
    return unwinder::is_same_name(one.name, name);
  };
  return std::ranges::any_of(next_functions(), has_name) && !is_defined_after_agent(name);
}

// Libraries are relocated before the agent, so their references have already found it.
void clear_weak_references(const dl_phdr_info& object, const DynamicSection& dynamic) {
  for (const Elf64_Rela& relocation : dynamic.relocations().front()) {
    if (!protocol::stores_address(ELF64_R_TYPE(relocation.r_info))) continue;
    const Elf64_Sym& symbol = dynamic.symbol_of(relocation);
    if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_WEAK &&
        is_idle_wrapper(dynamic.name_of(symbol))) {
      overwrite(object, *reinterpret_cast<std::uint64_t*>(object.dlpi_addr + relocation.r_offset),
                std::uint64_t{0});
    }
  }
}

int withdraw_from(dl_phdr_info* object, std::size_t, void*) {
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entries = reinterpret_cast<const Elf64_Dyn*>(object->dlpi_addr + segment.p_vaddr);
    const DynamicSection dynamic(object->dlpi_addr, entries);
    entries == _DYNAMIC ? hide_wrappers(*object, dynamic) : clear_weak_references(*object, dynamic);
  }
  return 0;
}

}  // namespace

extern "C" {
// The loader calls this to learn the address of the function below, which nobody calls. It is not
// static, because clang 14 would then mangle its name.
[[gnu::used, gnu::visibility("hidden")]] auto callsift_withdraw_idle_wrappers() -> void (*)() {
  // The latest of the functions that we wrap. With it, glibc has them all.
  if (is_defined_after_agent("execveat")) return nullptr;
  if (auto* const for_each_object = CALLSIFT_LIBC(dl_iterate_phdr)) {
    for_each_object(withdraw_from, nullptr);
  }
  return nullptr;
}
[[gnu::ifunc("callsift_withdraw_idle_wrappers"), gnu::visibility("hidden")]] void
callsift_while_relocating();
}
[[gnu::used]] static constexpr auto kKeepsTheCall = callsift_while_relocating;

}  // namespace callsift::agent
