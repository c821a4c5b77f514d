#include "profiler/agent/exec/environment.hpp"

#include <alloca.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/process_life.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/protocol/entry.hpp"
#include "profiler/protocol/session_text.hpp"

namespace callsift::agent {
namespace {

using protocol::Obstacle;

constexpr std::string_view kPreload = "LD_PRELOAD";

constinit decltype(protocol::Terms::preload) agent_path{};
constinit std::array<char, 32 + sizeof(protocol::SessionText)> session_entry{};
constinit const char* loaded_as = nullptr;

char* append(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

bool names_agent(std::string_view entry) {
  const char* slash = std::strrchr(loaded_as, '/');
  return entry == agent_path.data() || entry == loaded_as ||
         (slash != nullptr && entry == slash + 1);
}

bool lists(std::string_view list, std::string_view wanted) {
  while (!list.empty()) {
    if (protocol::take_preload_entry(list) == wanted) return true;
  }
  return false;
}

std::size_t preload_size(std::string_view list) {
  return list.size() + std::strlen(agent_path.data()) + 2;
}

// We go first, so that our wrappers stand in front of any others.
void write_preload(char* out, std::string_view list, bool with_agent) {
  const char* start = out;
  if (with_agent) out = append(out, agent_path.data());
  while (!list.empty()) {
    const std::string_view entry = protocol::take_preload_entry(list);
    if (entry.empty() || names_agent(entry)) continue;
    if (out != start) *out++ = ':';
    out = append(out, entry);
  }
  *out = '\0';
}

template <std::size_t kSize>
void write_path(std::array<char, kSize>& field, std::string_view path) {
  *append(field.data(), {path.data(), std::min(path.size(), kSize - 1)}) = '\0';
}

void post_notice(Obstacle obstacle, std::string_view program) {
  protocol::Header* header = shared_header();
  if (header == nullptr) return;
  static_assert(static_cast<std::size_t>(Obstacle::agent_out_of_reach) <
                std::tuple_size_v<decltype(header->notices)>);
  protocol::ObstacleNotices& notices = header->notices[static_cast<std::size_t>(obstacle)];
  decltype(protocol::ObstacleNotices::Program::path) path{};
  write_path(path, program);
  for (auto& known : notices.programs) {
    if (known.runs == 0 || known.path != path) continue;
    ++known.runs;
    return;
  }
  if (const std::uint32_t index = notices.programs_used++; index < notices.programs.size()) {
    notices.programs[index].path = path;
    notices.programs[index].runs = 1;
  } else {
    ++notices.other_runs;
  }
}

Obstacle inspect(const char* program) {
  Obstacle obstacle = program != nullptr ? protocol::find_obstacle(program) : Obstacle::none;
  if (!objects_to_preload(obstacle) && access(agent_path.data(), R_OK) != 0) {
    obstacle = Obstacle::agent_out_of_reach;
  }
  // A shell tries every folder in PATH.
  if (obstacle != Obstacle::none && program != nullptr && access(program, X_OK) == 0 &&
      !(can_sample_from_outside(obstacle) && find_stand_in())) {
    post_notice(obstacle, program);
  }
  return obstacle;
}

}  // namespace

const char* value_of(const char* entry, std::string_view name) {
  const bool matches =
      std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=';
  return matches ? entry + name.size() + 1 : nullptr;
}

const char* find_variable(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (const char* value = value_of(*environment, name)) return value;
  }
  return nullptr;
}

void set_variable(const char* name, const char* value) { CALLSIFT_LIBC(setenv)(name, value, 1); }

void remember_session(std::string_view session, const char* preload) {
  loaded_as = library_name();
  write_path(agent_path, preload);
  append(append(append(session_entry.data(), protocol::kSessionVariable), "="),
         {session.data(), std::min(session.size(), sizeof(protocol::SessionText))});
  // `system` and `popen` pass by our wrappers, and a relative path would fail after a `chdir`.
  const char* list = find_variable(environ, kPreload);
  if (list != nullptr && !lists(list, preload)) {
    auto* rewritten = static_cast<char*>(alloca(preload_size(list)));
    write_preload(rewritten, list, true);
    set_variable(kPreload.data(), rewritten);
  }
}

ChildEnvironment::ChildEnvironment(const char* program, char* const* environment)
    : given_(environment) {
  if (loaded_as == nullptr) return;
  const char* session = find_variable(environment, protocol::kSessionVariable);
  // Another ticket means that a nested `callsift record` has taken the program over.
  if (session != nullptr &&
      std::strncmp(session, value_of(session_entry.data(), protocol::kSessionVariable),
                   sizeof(protocol::TicketText) - 1) != 0) {
    return;
  }
  // A filter is inherited, so the agent could not even start.
  const Obstacle obstacle = process.is_confined ? Obstacle::agent_out_of_reach : inspect(program);
  expects_agent_ = obstacle == Obstacle::none;

  if (const char* list = find_variable(environment, kPreload)) preload_ = list;
  with_agent_ = !objects_to_preload(obstacle);
  needs_change_ = session == nullptr || lists(preload_, agent_path.data()) != with_agent_;
  while (environment != nullptr && environment[count_] != nullptr) ++count_;
}

std::size_t ChildEnvironment::storage_size() const {
  if (!needs_change_) return 0;
  return (count_ + 3) * sizeof(char*) + kPreload.size() + 1 + preload_size(preload_);
}

char* const* ChildEnvironment::build(void* storage) const {
  if (!needs_change_) return given_;
  auto** entries = static_cast<char**>(storage);
  char** out = std::copy_if(given_, given_ + count_, entries, [](const char* entry) {
    return value_of(entry, kPreload) == nullptr &&
           value_of(entry, protocol::kSessionVariable) == nullptr;
  });
  auto* preload = reinterpret_cast<char*>(entries + count_ + 3);
  char* list = append(append(preload, kPreload), "=");
  write_preload(list, preload_, with_agent_);
  if (*list != '\0') *out++ = preload;
  *out++ = session_entry.data();
  *out = nullptr;
  return entries;
}

}  // namespace callsift::agent
