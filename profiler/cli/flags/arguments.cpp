#include "profiler/cli/flags/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <iostream>

namespace callsift {
namespace {
namespace po = boost::program_options;

constexpr unsigned kHelpColumns = 80;

po::options_description describe(const Syntax& syntax) {
  po::options_description description("Flags", kHelpColumns);
  for (const Flag& flag : syntax.flags) {
    if (flag.value.empty()) {
      description.add_options()(flag.names.c_str(), flag.help.c_str());
    } else {
      description.add_options()(
          flag.names.c_str(), po::value<std::string>()->value_name(flag.value), flag.help.c_str());
    }
  }
  description.add_options()("help,h", "show this help");
  return description;
}

/// Boost also shows a flag's value to this parser, alone, to ask whether it is a flag. So a lone
/// word is left to Boost, which takes it for an operand anyway if it is the last.
std::vector<po::option> take_program(std::vector<std::string>& words) {
  std::vector<po::option> operands;
  if (words.size() < 2 || (words.front().starts_with('-') && words.front() != "-")) return operands;
  for (const std::string& word : words) operands.emplace_back(std::string(), std::vector{word});
  words.clear();
  return operands;
}

std::string unknown_flag(const Syntax& syntax, const std::string& given) {
  const std::string name = given.substr(0, given.find('='));
  for (const Flag& flag : syntax.flags) {
    const std::string whole = "--" + flag.names.substr(0, flag.names.find(','));
    if (whole.starts_with(name)) {
      return fmt::format("unknown flag '{}' (flags are not abbreviated: did you mean {}?)", name,
                         whole);
    }
  }
  return fmt::format("unknown flag '{}'", name);
}

std::vector<po::option> split(const Syntax& syntax, const po::options_description& description,
                              const std::vector<std::string>& words) {
  po::command_line_parser parser(words);
  parser.options(description);
  parser.style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
  if (syntax.stop_at_operand) parser.extra_style_parser(take_program);
  try {
    return parser.run().options;
  } catch (const po::unknown_option& error) {
    throw_usage_error(syntax.command, unknown_flag(syntax, error.get_option_name()));
  } catch (const po::error& error) {
    throw_usage_error(syntax.command, error.what());
  }
}

}  // namespace

std::optional<std::string> Arguments::value(std::string_view name) const {
  std::optional<std::string> last;
  for (const auto& [flag, given] : flags) {
    if (flag == name) last = given;
  }
  return last;
}

std::optional<bool> Arguments::toggle(std::string_view name) const {
  std::optional<bool> last;
  for (const auto& [flag, given] : flags) {
    if (flag == name || flag == fmt::format("no-{}", name)) last = flag == name;
  }
  return last;
}

std::optional<Arguments> parse_arguments(const Syntax& syntax,
                                         const std::vector<std::string>& words) {
  const po::options_description description = describe(syntax);
  Arguments arguments;
  for (const po::option& option : split(syntax, description, words)) {
    std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      arguments.operands.push_back(std::move(value));
    } else if (option.original_tokens.size() > 1 && value.starts_with("--")) {
      // Boost would take the "--" of `-o -- PROGRAM` for the name of a file.
      throw_usage_error(syntax.command, fmt::format("--{} needs a value", option.string_key));
    } else {
      arguments.flags.emplace_back(option.string_key, std::move(value));
    }
  }
  if (!arguments.has("help")) return arguments;
  std::cout << fmt::format("Usage: callsift {} [FLAGS] {}\n\n{}\n\n", syntax.command,
                           syntax.operands, syntax.purpose)
            << description << "\nExample:\n  " << syntax.example << '\n';
  return std::nullopt;
}

void throw_usage_error(std::string_view command, std::string_view problem) {
  throw std::runtime_error(fmt::format("{}. See `callsift {} --help`.", problem, command));
}

void throw_bad_choice(std::string_view flag, std::string_view given,
                      const std::vector<std::string_view>& choices) {
  throw std::runtime_error(fmt::format("--{} does not take '{}'. Choose one of: {}.", flag, given,
                                       fmt::join(choices, ", ")));
}

}  // namespace callsift
