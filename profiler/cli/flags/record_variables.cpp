#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <map>
#include <sstream>

#include "profiler/cli/flags/record_flags.hpp"
#include "profiler/protocol/handshake.hpp"

namespace callsift {
namespace {

constexpr std::string_view kPrefix = "CALLSIFT_";

std::string variable_of(const std::string& flag) {
  return std::string(kPrefix) + boost::to_upper_copy(boost::replace_all_copy(flag, "-", "_"));
}

std::string opposite_of(const std::string& flag) {
  return flag.starts_with("no-") ? flag.substr(3) : "no-" + flag;
}

bool is_on(const std::string& variable, const std::string& text) {
  std::string word = boost::to_lower_copy(text);
  std::erase_if(word, boost::is_space());
  if (word == "1" || word == "on" || word == "yes" || word == "true") return true;
  if (word == "0" || word == "off" || word == "no" || word == "false") return false;
  throw std::runtime_error(fmt::format(
      "{} is '{}', but must be 1, on, yes or true, or else 0, off, no or false.", variable, text));
}

// --paused and --delay each say when to start.
bool is_overridden(const std::string& flag, const Arguments& given) {
  if (flag == "paused" || flag == "delay") return given.has("paused") || given.has("delay");
  return given.has(flag) || given.has(opposite_of(flag));
}

void apply_variable(const Flag& flag, const std::string& variable, const std::string& value) {
  if (flag.value.empty()) {
    return flag.target.take_switch(is_on(variable, value) ==
                                   (variable == variable_of(flag.name())));
  }
  if (!flag.target.repeats) return give_value(flag, value);
  std::istringstream list(value);
  for (std::string item; std::getline(list, item, ':');) give_value(flag, item);
}

}  // namespace

VariableRemarks apply_variables(const Arguments& given, RecordChoice& choice) {
  std::map<std::string, Flag> known;
  for (const Flag& flag : record_flags(choice)) {
    known[variable_of(flag.name())] = flag;
    if (flag.names.starts_with("no-")) known[variable_of(opposite_of(flag.name()))] = flag;
  }
  VariableRemarks result;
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
    } else if (!is_overridden(found->second.name(), given)) {
      const RecordChoice before = choice;
      try {
        apply_variable(found->second, name, value);
        choice.settle();
      } catch (const std::runtime_error& error) {
        choice = before;
        const std::string why = error.what();
        result.complaints.push_back(why.starts_with(name) ? why : fmt::format("{}: {}", name, why));
      }
    }
  }

  return result;
}

Words flags_for_record(std::uint32_t frequency_hz, const CpuList& cpus) {
  for (const char* flag : {"delay", "duration", "paused", "max-size", "only", "wait-children",
                           "cpu", "from-outside", "kernel"}) {
    unsetenv(variable_of(flag).c_str());
  }
  Words words;
  if (frequency_hz != 0) {
    words.push_back(fmt::format("--frequency={}", frequency_hz));
  } else if (const char* text = std::getenv("CALLSIFT_FREQUENCY"); text && *text != '\0') {
    try {
      parse_in(kRate, "frequency", text);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("CALLSIFT_FREQUENCY: {}", error.what()));
    }
  }
  if (!cpus.empty()) words.push_back("--cpu=" + cpu_list_text(cpus));
  return words;
}

}  // namespace callsift
