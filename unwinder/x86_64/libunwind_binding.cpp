// The one part of the unwinder that is not safe in a signal handler.
#include <dlfcn.h>
#include <sys/resource.h>

#include "unwinder/x86_64/libunwind_api.hpp"

namespace callsift::unwinder {
namespace {

template <class Function>
bool bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

// libunwind's first use opens a pipe on the lowest free descriptors, for a check that we never ask
// of it. Closing the pipe would leave it holding numbers that the program reuses, so deny it one.
void initialise_without_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit none{0, files.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  // Given no registers, this fails just after initialising the library.
  struct : Target {
    bool read(std::uint64_t, std::uint64_t&) override { return false; }
    const CodeModule* module_at(std::uint64_t) override { return nullptr; }
  } nothing;
  const CodeModule no_module;
  Visit visit{nothing, no_module};
  unw_cursor_t cursor;
  libunwind.init_remote(&cursor, libunwind.space, &visit);
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

bool bind_libunwind(void* library) {
  decltype(&unw_create_addr_space) create_addr_space = nullptr;
  decltype(&unw_set_caching_policy) set_caching_policy = nullptr;
  if (!bind(library, "_Ux86_64_create_addr_space", create_addr_space) ||
      !bind(library, "_Ux86_64_set_caching_policy", set_caching_policy) ||
      !bind(library, "_Ux86_64_init_remote", libunwind.init_remote) ||
      !bind(library, "_Ux86_64_reg_states_iterate", libunwind.reg_states_iterate) ||
      !bind(library, "_Ux86_64_apply_reg_state", libunwind.apply_reg_state) ||
      !bind(library, "_Ux86_64_get_reg", libunwind.get_reg) ||
      !bind(library, "_Ux86_64_dwarf_search_unwind_table", libunwind.search_unwind_table)) {
    return false;
  }
  unw_accessors_t accessors = visit_accessors();
  libunwind.space = create_addr_space(&accessors, 0);
  if (libunwind.space == nullptr) return false;
  initialise_without_descriptors();
  set_caching_policy(libunwind.space, UNW_CACHE_NONE);
  return true;
}

}  // namespace callsift::unwinder
