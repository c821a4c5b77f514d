#include "profiler/agent/unwinder_setup.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <span>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/modules/in_process_target.hpp"
#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/x86_64/processor.hpp"
#include "unwinder/x86_64/decoder.hpp"

extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char _end[];

namespace callsift::agent {
namespace {

struct Listing {
  InProcessTarget memory;
  bool first = true;
  bool past_loader = false;
};

LoadedLibrary library_in(const dl_phdr_info& module) {
  LoadedLibrary library{.name = module.dlpi_name, .bias = module.dlpi_addr};
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    const std::uint64_t start = module.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) library.dynamic = start;
    if (segment.p_type != PT_LOAD) continue;
    if (library.end == 0) library.begin = start & ~(protocol::kPageSize - 1);
    library.end = start + segment.p_memsz;
  }
  return library;
}

int register_module(dl_phdr_info* module, std::size_t, void* argument) {
  auto& listing = *static_cast<Listing*>(argument);
  const LoadedLibrary library = library_in(*module);
  ModuleRole role = listing.first ? ModuleRole::executable : ModuleRole::library;
  if (library.begin == _r_debug.r_ldbase) role = ModuleRole::loader;
  if (library.begin == CALLSIFT_LIBC(getauxval)(AT_SYSINFO_EHDR)) role = ModuleRole::vdso;
  if (library.begin == reinterpret_cast<std::uint64_t>(__ehdr_start)) role = ModuleRole::agent;
  // Anything that an earlier constructor opened, and may close, is listed after the loader.
  add_startup_module(listing.memory, library, role, !listing.past_loader);
  listing.past_loader = listing.past_loader || role == ModuleRole::loader;
  listing.first = false;
  return 0;
}

std::uint64_t find_fiber_root() {
  std::array<std::uint64_t, 32> stack{};
  ucontext_t context{};
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = sizeof stack};
  CALLSIFT_LIBC(makecontext)(&context, nullptr, 0);
  return *reinterpret_cast<std::uint64_t*>(stack_in(context));
}

// A program that names `_r_debug` has a copy of it, which the loader does not keep current.
r_debug* find_debugger_view() { return static_cast<r_debug*>(find_in_libc("_r_debug")); }

bool kernel_may_copy() {
  char byte = 0;
  const iovec place{&byte, 1};
  return system_call(SYS_prctl, PR_GET_SECCOMP) <= 0 &&
         system_call(SYS_process_vm_readv, system_call(SYS_gettid), &place, 1, &place, 1, 0) == 1;
}

void prepare_loader_search() {
  process.find_object =
      reinterpret_cast<decltype(process.find_object)>(find_in_libc("_dl_find_object"));
  if (process.find_object != nullptr) return;
  process.debugger_view = find_debugger_view();
  const link_map* link = _r_debug.r_map;
  while (link->l_next != nullptr && link->l_addr != _r_debug.r_ldbase) link = link->l_next;
  process.first_unloadable_link = reinterpret_cast<std::uint64_t>(link);
  process.loader_data = reinterpret_cast<std::uint64_t>(find_in_libc("_rtld_global"));
}

}  // namespace

void register_startup_modules() {
  process.kernel_may_copy = kernel_may_copy();
  prepare_loader_search();
  Listing listing;
  CALLSIFT_LIBC(dl_iterate_phdr)(register_module, &listing);
}

bool is_in_our_libraries(std::uint64_t address) {
  return unwinder::is_in_libunwind(address) ||
         (address >= reinterpret_cast<std::uint64_t>(__ehdr_start) &&
          address < reinterpret_cast<std::uint64_t>(_end));
}

void prepare_unwinding() {
  if (!process.can_unwind) report(protocol::Trouble::no_libunwind);
  shared_header()->fiber_root = process.fiber_root = find_fiber_root();
  // Every Go program that can be entered exports this. The recorder tells of libraries opened
  // later.
  shared_header()->go_code = reinterpret_cast<std::uint64_t>(find_anywhere("_cgo_topofstack"));
}

}  // namespace callsift::agent
