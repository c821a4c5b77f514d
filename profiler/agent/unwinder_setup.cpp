#include "profiler/agent/unwinder_setup.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include <span>

#include "profiler/agent/next.hpp"
#include "profiler/agent/signal/module_table.hpp"
#include "profiler/agent/signal/own_process.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/spare_rules.hpp"
#include "unwinder/x86_64/decoder.hpp"

extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

namespace callsift::agent {
namespace {

constinit const link_map* private_libraries = nullptr;

struct Listing {
  OwnProcess memory;
  bool first = true;
  bool past_loader = false;
};

int register_module(dl_phdr_info* module, std::size_t, void* argument) {
  auto& listing = *static_cast<Listing*>(argument);
  for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const std::uint64_t begin = (module->dlpi_addr + segment.p_vaddr) & ~(protocol::kPageSize - 1);
    ModuleRole role = listing.first ? ModuleRole::executable : ModuleRole::library;
    if (begin == _r_debug.r_ldbase) role = ModuleRole::loader;
    if (begin == getauxval(AT_SYSINFO_EHDR)) role = ModuleRole::vdso;
    if (begin == reinterpret_cast<std::uint64_t>(__ehdr_start)) role = ModuleRole::agent;
    const auto spare_rules = process.sampling.stacks && role != ModuleRole::vdso
                                 ? find_spare_rules(*module, listing.first)
                                 : std::span<const unwinder::SpareRule>();
    // Anything that an earlier constructor opened, and may close, is listed after the loader.
    add_startup_module(listing.memory, begin, module->dlpi_name, role, !listing.past_loader,
                       spare_rules);
    listing.past_loader = listing.past_loader || role == ModuleRole::loader;
    break;
  }
  listing.first = false;
  return 0;
}

std::uint64_t find_fiber_root() {
  std::array<std::uint64_t, 32> stack{};
  ucontext_t context{};
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = sizeof stack};
  CALLSIFT_LIBC(makecontext)(&context, nullptr, 0);
  return *reinterpret_cast<std::uint64_t*>(context.uc_mcontext.gregs[REG_RSP]);
}

}  // namespace

void register_startup_modules() {
  Listing listing;
  dl_iterate_phdr(register_module, &listing);
}

bool is_in_our_libraries(std::uint64_t address) {
  dl_find_object object{};
  if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0) return false;
  for (const link_map* library = private_libraries; library != nullptr; library = library->l_next) {
    if (library == object.dlfo_link_map) return true;
  }
  return object.dlfo_map_start == __ehdr_start;
}

void prepare_unwinding() {
  // In a namespace of their own, libunwind and liblzma cannot stand in for the program's copies,
  // and call a libc that no sanitizer or allocator stands in front of.
  void* library = CALLSIFT_LIBC(dlmopen)(LM_ID_NEWLM, unwinder::kLibunwindName, RTLD_NOW);
  private_libraries = static_cast<const link_map*>(library);
  if (library == nullptr) {
    library = CALLSIFT_LIBC(dlopen)(unwinder::kLibunwindName, RTLD_NOW | RTLD_DEEPBIND);
  }
  process.can_unwind = unwinder::attach_libunwind(library);
  if (!process.can_unwind) {
    dlerror();  // not the program's to find
    report(protocol::Trouble::no_libunwind);
  } else if (!unwinder::rows_are_understood()) {
    report(protocol::Trouble::unknown_libunwind);
  }
  shared_header()->fiber_root = process.fiber_root = find_fiber_root();
}

}  // namespace callsift::agent
