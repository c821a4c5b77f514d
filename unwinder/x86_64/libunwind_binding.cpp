#include "unwinder/x86_64/libunwind_api.hpp"
#include "unwinder/x86_64/libunwind_imports.hpp"
#include "unwinder/x86_64/private_library.hpp"

namespace callsift::unwinder {

bool bind_libunwind(int file) {
  const std::optional<PrivateLibrary> library = map_private_library(file, libunwind_import);
  if (!library) return false;
  libunwind.begin = library->begin;
  libunwind.end = library->end;
  const auto bind = [&]<class Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(library->symbols.find(name));
    return function != nullptr;
  };
  decltype(&unw_create_addr_space) create_addr_space = nullptr;
  decltype(&unw_set_caching_policy) set_caching_policy = nullptr;
  if (!bind("_Ux86_64_create_addr_space", create_addr_space) ||
      !bind("_Ux86_64_set_caching_policy", set_caching_policy) ||
      !bind("_Ux86_64_init_remote", libunwind.init_remote) ||
      !bind("_Ux86_64_reg_states_iterate", libunwind.reg_states_iterate) ||
      !bind("_Ux86_64_apply_reg_state", libunwind.apply_reg_state) ||
      !bind("_Ux86_64_get_reg", libunwind.get_reg) ||
      !bind("_Ux86_64_dwarf_search_unwind_table", libunwind.search_unwind_table)) {
    return false;
  }
  // A later version than our header's has more accessors at the end, all of them optional.
  struct {
    unw_accessors_t known = visit_accessors();
    std::array<void*, 16> later{};
  } accessors;
  libunwind.space = create_addr_space(&accessors.known, 0);
  return libunwind.space != nullptr && set_caching_policy(libunwind.space, UNW_CACHE_NONE) == 0;
}

}  // namespace callsift::unwinder
