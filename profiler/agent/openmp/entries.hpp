// The functions through which compiled code opens a parallel region, in libgomp and in libomp.
#pragma once

#include <array>
#include <cstdint>

namespace callsift::agent {

struct RuntimeEntry {
  enum class Span : std::uint8_t {
    whole,  // it returns when the region is over
    start,  // GCC before 4.9 calls this, then the body, then the end
    end,
  };

  const char* name;
  std::uint8_t arguments;  // not counting the variadic ones
  std::uint8_t body_argument = 0;
  bool is_variadic = false;  // its second argument counts those
  Span span = Span::whole;
};

inline constexpr auto kRuntimeEntries = std::to_array<RuntimeEntry>({
    {"GOMP_parallel", 4},
    {"GOMP_parallel_reductions", 4},
    {"GOMP_parallel_sections", 5},
    {"GOMP_parallel_loop_static", 8},
    {"GOMP_parallel_loop_dynamic", 8},
    {"GOMP_parallel_loop_guided", 8},
    {"GOMP_parallel_loop_runtime", 7},
    {"GOMP_parallel_loop_nonmonotonic_dynamic", 8},
    {"GOMP_parallel_loop_nonmonotonic_guided", 8},
    {"GOMP_parallel_loop_nonmonotonic_runtime", 7},
    {"GOMP_parallel_loop_maybe_nonmonotonic_runtime", 7},
    {"GOMP_teams_reg", 5},
    {"GOMP_parallel_start", 3, 0, false, RuntimeEntry::Span::start},
    {"GOMP_parallel_sections_start", 4, 0, false, RuntimeEntry::Span::start},
    {"GOMP_parallel_loop_static_start", 7, 0, false, RuntimeEntry::Span::start},
    {"GOMP_parallel_loop_dynamic_start", 7, 0, false, RuntimeEntry::Span::start},
    {"GOMP_parallel_loop_guided_start", 7, 0, false, RuntimeEntry::Span::start},
    {"GOMP_parallel_loop_runtime_start", 6, 0, false, RuntimeEntry::Span::start},
    {"GOMP_parallel_end", 0, 0, false, RuntimeEntry::Span::end},
    {"__kmpc_fork_call", 3, 2, true},
    {"__kmpc_fork_teams", 3, 2, true},
    {"__kmpc_fork_call_if", 5, 2},
});

}  // namespace callsift::agent
