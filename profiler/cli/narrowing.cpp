#include "profiler/cli/narrowing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/analysis/query/pattern.hpp"
#include "profiler/analysis/query/reshaping.hpp"
#include "profiler/analysis/query/selection.hpp"
#include "profiler/analysis/regions/region_timings.hpp"
#include "profiler/cli/flags/pattern_trial.hpp"

namespace callsift {
namespace {

constexpr std::array kSelectingFlags = {"process", "thread", "from", "to", "region", "focus"};

std::vector<std::string> values_of(const Arguments& arguments, std::string_view name) {
  std::vector<std::string> values;
  for (const auto& [flag, value] : arguments.flags) {
    if (flag == name) values.push_back(value);
  }
  return values;
}

void refuse(const Arguments& arguments, std::initializer_list<std::string_view> flags,
            std::string_view reason) {
  for (const std::string_view flag : flags) {
    if (arguments.has(flag)) throw std::runtime_error(fmt::format("--{} {}", flag, reason));
  }
}

std::string some_of(const std::set<std::string>& names) {
  constexpr std::size_t kListed = 12;
  std::vector<std::string> listed(names.begin(), names.end());
  if (listed.size() > kListed) {
    listed.resize(kListed);
    listed.push_back(fmt::format("and {} more", names.size() - kListed));
  }
  return fmt::format("{}", fmt::join(listed, ", "));
}

/// Its rank, its program, or the first words of its title, whose last ones may keep changing.
bool also_names(const std::string& wanted, const Process& process) {
  if (wanted.empty()) return false;
  return wanted == process.rank || wanted == process.program() ||
         (!process.first_name.empty() && process.name.starts_with(wanted + ' '));
}

/// `flag` is "thread" or "process". Each value is the name or the number of one.
Profile select_owners(Profile profile, const Arguments& arguments, std::string_view flag) {
  if (!arguments.has(flag)) return profile;
  std::vector<bool> kept(profile.threads.size());
  for (const std::string& wanted : values_of(arguments, flag)) {
    std::set<std::string> others;
    bool found = false;
    for (ThreadId id = 0; id < kept.size(); ++id) {
      const Thread& thread = profile.threads[id];
      const Process& process = profile.processes[thread.process];
      const bool by_thread = flag == "thread";
      const std::string& name = by_thread ? thread.name : process.name;
      const std::string number = std::to_string(by_thread ? thread.tid : process.pid);
      if (wanted == name || wanted == number || (!by_thread && also_names(wanted, process))) {
        kept[id] = found = true;
      }
      others.insert(fmt::format("{} ({})", name, number));
    }
    if (!found) {
      throw std::runtime_error(fmt::format("no {} has the name or ID '{}'. Choose among: {}.", flag,
                                           wanted, some_of(others)));
    }
  }
  return select_threads(std::move(profile), kept);
}

Profile select_named_regions(Profile profile, const Arguments& arguments) {
  if (!arguments.has("region")) return profile;
  const std::vector<std::string> wanted = values_of(arguments, "region");
  const std::set<std::string> names = region_names(profile);
  for (const std::string& name : wanted) {
    if (names.contains(name)) continue;
    throw std::runtime_error(
        fmt::format("no region is named '{}'. {}", name,
                    names.empty() ? "There are none: mark some with callsift.h, and record again."
                                  : fmt::format("Choose among: {}.", some_of(names))));
  }
  return select_regions(std::move(profile), {wanted.begin(), wanted.end()});
}

std::uint64_t chosen_time(const Arguments& arguments, std::string_view flag, std::uint64_t usual) {
  const std::optional<std::string> given = arguments.value(flag);
  if (!given) return usual;
  double number = -1;
  const std::string_view unit =
      std::from_chars(given->data(), &(*given)[given->size()], number).ptr;
  const double ns = number * (unit == "us" ? 1e3 : unit == "ms" ? 1e6 : 1e9);
  if (!(ns >= 0 && ns < 0x1p63) || !(unit.empty() || unit == "s" || unit == "ms" || unit == "us")) {
    throw std::runtime_error(
        fmt::format("--{} takes a time such as 1.5s or 200ms, not '{}'.", flag, *given));
  }
  return static_cast<std::uint64_t>(std::round(ns));
}

Profile select_range(Profile profile, const Arguments& arguments) {
  if (!selects_time(arguments)) return profile;
  TimeRange range;
  range = {chosen_time(arguments, "from", range.from_ns),
           chosen_time(arguments, "to", range.to_ns)};
  if (range.from_ns >= range.to_ns) throw std::runtime_error("--from must be earlier than --to.");
  const std::uint64_t duration_ns = profile.run.duration_ns;
  if (profile.run.finished && range.from_ns >= duration_ns) {
    throw std::runtime_error(fmt::format("--from lies after the end of the run, which took {}.",
                                         time_text(to_microseconds(duration_ns))));
  }
  return select_time(std::move(profile), range);
}

Pattern pattern_of(std::string_view flag, const std::string& expression) {
  require_manageable_pattern(flag, [&] { Pattern(expression).found_in(expression.substr(0, 20)); });
  try {
    return Pattern(expression);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format(
        "--{} '{}' is not a regular expression: {}. Put \\ before a sign that stands for itself.",
        flag, expression, error.what()));
  }
}

/// A function's whole name matches too, so that one can be pasted without escaping its brackets.
std::vector<bool> matching_functions(const Profile& profile, const Arguments& arguments,
                                     std::string_view flag) {
  std::vector<bool> marks(profile.functions.size());
  for (const std::string& expression : values_of(arguments, flag)) {
    const bool is_name = expression.find('(') != expression.npos &&
                         std::ranges::count(profile.functions, expression, &Function::name) > 0;
    const auto pattern = is_name ? std::nullopt : std::optional(pattern_of(flag, expression));
    for (FunctionId id = 0; id < marks.size(); ++id) {
      const std::string& name = profile.functions[id].name;
      if (pattern ? pattern->found_in(name) : name == expression) marks[id] = true;
    }
  }
  return marks;
}

std::vector<bool> matching_modules(Profile& profile, const Arguments& arguments) {
  std::vector<bool> marks(profile.modules.size());
  for (const std::string& expression : values_of(arguments, "collapse")) {
    const Pattern pattern = pattern_of("collapse", expression);
    std::set<std::string> names;
    bool found = false;
    for (ModuleId id = 0; id < marks.size(); ++id) {
      const std::string& path = profile.modules[id].path;
      const std::string& name = *names.emplace(base_name(path)).first;
      if (expression == name || expression == path || pattern.found_in(name)) {
        marks[id] = found = true;
      }
    }
    if (!found) {
      profile.notes.push_back(
          note_from_sentence(fmt::format("--collapse '{}' matches no module. There are: {}.",
                                         expression, names.empty() ? "none" : some_of(names))));
    }
  }
  return marks;
}

Profile focus(Profile profile, const Arguments& arguments) {
  const std::optional<std::string> expression = arguments.value("focus");
  if (!expression) return profile;
  const std::vector<bool> focused = matching_functions(profile, arguments, "focus");
  if (std::ranges::count(focused, true) == 0) {
    profile.notes.push_back(
        note_from_sentence(fmt::format("--focus '{}' matches no function.{}", *expression,
                                       near_names_text(profile, *expression))));
  }
  return focus_on(std::move(profile), focused);
}

Profile reshape_as_asked(Profile profile, const Arguments& arguments) {
  const Reshaping reshaping{matching_functions(profile, arguments, "hide"),
                            matching_modules(profile, arguments),
                            arguments.has("collapse-recursion"), !arguments.has("no-inline")};
  if (arguments.has("hide") && std::ranges::count(reshaping.hidden, true) == 0) {
    profile.notes.push_back(note_from_sentence("--hide matches no function."));
  }
  const bool changes = arguments.has("hide") || arguments.has("collapse") ||
                       reshaping.collapse_recursion || !reshaping.inlined_frames;
  return changes ? reshape(std::move(profile), reshaping) : std::move(profile);
}

/// So that nobody takes a part for the whole, in a report or in an exported file.
void note_selection(Profile& profile, const Arguments& arguments) {
  std::vector<std::string> words;
  for (const std::string_view flag : kSelectingFlags) {
    for (const std::string& value : values_of(arguments, flag)) {
      words.insert(words.end(), {fmt::format("--{}", flag), value});
    }
  }
  if (words.empty()) return;
  profile.notes.push_back(note_from_sentence(
      fmt::format("Costs and shares cover only what {} selects.", printable_command(words))));
}

}  // namespace

std::vector<Flag> narrowing_flags() {
  return {
      {"thread", "NAME", "only the threads of this name or ID; may be repeated"},
      {"process", "NAME", "only the processes of this name, title, ID or rank; may be repeated"},
      {"from", "TIME", "only from this time after the start, such as 1.5s or 200ms"},
      {"to", "TIME", "only up to this time"},
      {"region", "NAME", "only inside this region of callsift.h; may be repeated"},
      {"focus", "REGEX", "only the stacks that hold a matching function"},
      {"hide", "REGEX", "take matching functions out; their cost goes to the caller"},
      {"collapse", "MODULE", "show only the function by which a matching module is entered"},
      {"collapse-recursion", "", "show each function once on a stack"},
      {"no-inline", "", "count inlined code as part of the function that holds it"}};
}

bool selects(const Arguments& arguments) {
  return std::ranges::any_of(kSelectingFlags,
                             [&](const char* flag) { return arguments.has(flag); });
}

bool selects_time(const Arguments& arguments) {
  return arguments.has("from") || arguments.has("to");
}

Profile narrow(Profile profile, const Arguments& arguments) {
  if (profile.import) {
    refuse(arguments, {"thread", "process", "from", "to", "region"},
           "needs a callsift recording: callgrind and folded files hold no threads or times.");
  }
  if (holds_only_calls(profile)) {
    refuse(
        arguments, {"focus", "hide", "collapse", "collapse-recursion"},
        "needs stacks, and a callgrind file holds only calls. Use a recording or folded stacks.");
    return profile;
  }
  profile = select_owners(std::move(profile), arguments, "process");
  profile = select_owners(std::move(profile), arguments, "thread");
  profile = select_range(std::move(profile), arguments);
  profile = select_named_regions(std::move(profile), arguments);
  note_selection(profile, arguments);
  return reshape_as_asked(focus(std::move(profile), arguments), arguments);
}

}  // namespace callsift
