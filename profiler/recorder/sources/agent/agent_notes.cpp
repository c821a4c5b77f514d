#include "profiler/recorder/sources/agent/agent_notes.hpp"

#include <filesystem>

#include "model/notes/make_note.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sources/installed_files.hpp"

namespace callsift {
namespace {

bool can_rebuild(std::string_view program) {
  const std::string name(program);
  protocol::PathBuffer buffer;
  const char* const path = protocol::find_on_path(name.c_str(), buffer);
  std::error_code missing;
  const std::string real = std::filesystem::canonical(path != nullptr ? path : name, missing);
  return looks_user_built(missing ? name : real);
}

}  // namespace

Notes notes_on(const KernelTrials& kernel, bool switches) {
  Notes limits;
  if (kernel.tick_note) limits.push_back(*kernel.tick_note);
  if (!can_find_processes()) {
    limits.push_back(make_note("foreign_proc"));
  } else if (switches && !kernel.counts_time_runnable) {
    limits.push_back(make_note("no_schedstat", note_if(!kernel.counts_switches, "no_switches")));
  }
  return limits;
}

std::optional<Note> note_on(protocol::Trouble trouble, std::string_view process) {
  using enum protocol::Trouble;
  switch (trouble) {
    case no_libunwind:
      return make_note("no_libunwind", process, libunwind_path());
    case thread_without_slot:
      return make_note("too_many_threads", process, protocol::kMaxSlots);
    case thread_without_timer:
      return make_note("threads_without_timer", process);
    case thread_without_perf_clock:
      return make_note("threads_without_perf_clock", process);
    case too_many_modules:
      return make_note("too_many_modules", process, protocol::kMaxModules);
    case confined:
      return make_note("confined", process);
    case child_out_of_reach:
      return make_note("child_out_of_reach", process);
    case waits_in_a_ring:
      return make_note("waits_in_io_uring", process);
    case thinned:
      return make_note("thinned", process);
    case child_unheard:
    case count:
      break;
  }
  return std::nullopt;
}

Note note_on(protocol::Obstacle obstacle, std::string_view program, bool was_run) {
  const Note outcome = was_run ? make_note("not_profiled") : make_note("not_profilable");
  const auto with_advice = [&](KnownKind kind, KnownKind advice) {
    return make_note(kind, program, outcome, note_if(can_rebuild(program), advice));
  };
  using enum protocol::Obstacle;
  switch (obstacle) {
    case static_link:
      return with_advice("static_program", "link_dynamically");
    case raised_privileges:
      return make_note("set_id_program", program, outcome);
    case other_architecture:
      return with_advice("other_architecture", "build_for_x86_64");
    case other_libc:
      return with_advice("musl_program", "build_against_glibc");
    case old_libc:
      return make_note("old_glibc", program, outcome);
    case no_libc:
      return with_advice("no_libc", "link_with_libc");
    case agent_out_of_reach:
      return make_note("agent_out_of_reach", program, outcome);
    case none:
      break;
  }
  return make_note("agent_never_reported", program, outcome);
}

}  // namespace callsift
