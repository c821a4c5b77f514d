// The entry points of the loaded libunwind, and the accessors through which it sees a Target.
#pragma once

#include <libunwind.h>

#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"

namespace callsift::unwinder {

struct LibunwindApi {
  std::uint64_t begin;  // where it is mapped
  std::uint64_t end;
  unw_addr_space_t space;
  decltype(&unw_init_remote) init_remote;
  decltype(&unw_reg_states_iterate) reg_states_iterate;
  decltype(&unw_apply_reg_state) apply_reg_state;
  decltype(&unw_get_reg) get_reg;
  // Exported for those who bring their own tables, as perf does, but declared in no header.
  int (*search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                             void*);
};

extern LibunwindApi libunwind;

/// The argument that libunwind hands back to every accessor.
struct Visit {
  Target* target;
  const CodeModule& module;
  Registers registers;
  std::uint64_t function_start = 0;
  std::uint64_t function_end = 0;
  bool is_safe_to_apply = false;
  Stop failure = Stop::bad_unwind_data;
  // A DWARF expression can loop, but not without reading its own bytes.
  unsigned reads_left = 1U << 18;
};

/// Fills `libunwind`, with an address space of our own that caches nothing.
bool bind_libunwind(int file);

unw_accessors_t visit_accessors();

}  // namespace callsift::unwinder
