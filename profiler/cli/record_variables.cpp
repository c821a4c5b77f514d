#include "profiler/cli/record_variables.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "profiler/cli/record_flags.hpp"
#include "profiler/protocol/handshake.hpp"

namespace callsift {
namespace {

constexpr std::string_view kPrefix = "CALLSIFT_";

std::string variable_of(std::string_view flag) {
  std::string name(kPrefix);
  for (const char letter : flag) {
    name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return name;
}

std::string opposite_of(const std::string& flag) {
  return flag.starts_with("no-") ? flag.substr(3) : "no-" + flag;
}

struct Meaning {
  std::string flag;
  bool takes_value = false;
};

std::map<std::string, Meaning> known_variables() {
  std::map<std::string, Meaning> known;
  for (const Flag& flag : record_flags()) {
    const std::string name = flag.names.substr(0, flag.names.find(','));
    known[variable_of(name)] = {name, !flag.value.empty()};
    if (name.starts_with("no-")) known[variable_of(opposite_of(name))] = {opposite_of(name)};
  }
  return known;
}

// --paused and --delay each say when to start.
bool is_overridden(const std::string& flag, const Arguments& given) {
  if (flag == "paused" || flag == "delay") return given.has("paused") || given.has("delay");
  return given.has(flag) || given.has(opposite_of(flag));
}

void add_flags(Arguments& arguments, const Meaning& meaning, const std::string& value) {
  const std::string& flag = meaning.flag;
  if (!meaning.takes_value) {
    arguments.flags.emplace_back(parse_toggle(variable_of(flag), value) ? flag : opposite_of(flag),
                                 "");
  } else if (flag == "debug-dir" || flag == "source-map") {
    std::istringstream list(value);
    for (std::string item; std::getline(list, item, ':');) arguments.flags.emplace_back(flag, item);
  } else {
    arguments.flags.emplace_back(flag, value);
  }
}

}  // namespace

WithVariables add_variables(const Arguments& given) {
  const std::map<std::string, Meaning> known = known_variables();
  WithVariables result;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with(kPrefix)) continue;
    const std::string name(text.substr(0, text.find('=')));
    const std::string value(text.substr(std::min(text.size(), name.size() + 1)));
    if (value.empty() || name == protocol::kSessionVariable) continue;
    const auto found = known.find(name);
    if (found == known.end()) {
      result.warnings.push_back(
          fmt::format("{} is not one of callsift's variables, and is ignored. They are named after "
                      "the flags in `callsift record --help`, as CALLSIFT_MAX_SIZE is.",
                      name));
    } else if (!is_overridden(found->second.flag, given)) {
      try {
        Arguments trial = result.arguments;
        add_flags(trial, found->second, value);
        chosen_settings(trial);
        result.arguments = std::move(trial);
      } catch (const std::runtime_error& error) {
        const std::string why = error.what();
        result.complaints.push_back(why.starts_with(name) ? why : fmt::format("{}: {}", name, why));
      }
    }
  }
  auto& flags = result.arguments.flags;
  flags.insert(flags.end(), given.flags.begin(), given.flags.end());
  result.arguments.operands = given.operands;
  return result;
}

void unset_variables_that_change_a_run() {
  for (const char* flag :
       {"delay", "duration", "paused", "max-size", "only", "wait-children", "cpu"}) {
    unsetenv(variable_of(flag).c_str());
  }
}

}  // namespace callsift
