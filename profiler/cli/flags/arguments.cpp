#include "profiler/cli/flags/arguments.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <boost/program_options.hpp>
#include <iostream>

namespace callsift {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpColumns = 80;

class QuantityValue : public po::typed_value<double> {
 public:
  explicit QuantityValue(const Flag& flag) : typed_value(nullptr), flag_(flag) {}

  void xparse(boost::any& value, const Words& tokens) const override {
    value = parse_in(flag_.target.range, flag_.name(), tokens.at(0));
  }

 private:
  const Flag& flag_;
};

/// The caller owns it.
po::value_semantic* typed_value_of(const Flag& flag) {
  const Target& target = flag.target;
  if (target.take_number) {
    return (new QuantityValue(flag))->value_name(flag.value)->notifier(target.take_number);
  }
  if (flag.value.empty()) return po::value<bool>()->zero_tokens()->notifier(target.take_switch);
  return po::value<std::string>()->value_name(flag.value)->notifier(target.take_text);
}

/// Boost also shows a flag's value to this parser, alone, to ask whether it is a flag. So a lone
/// word is left to Boost, which takes it for an operand anyway if it is the last.
std::vector<po::option> take_program(Words& words) {
  std::vector<po::option> operands;
  if (words.size() < 2 || (words.front().starts_with('-') && words.front() != "-")) return operands;
  for (const std::string& word : words) operands.emplace_back(std::string(), std::vector{word});
  words.clear();
  return operands;
}

std::string unknown_flag(const Syntax& syntax, const std::string& given) {
  const std::string name = given.substr(0, given.find('='));
  for (const Flag& flag : syntax.flags) {
    const std::string whole = "--" + flag.name();
    if (whole.starts_with(name)) {
      return fmt::format("unknown flag '{}' (flags are not abbreviated: did you mean {}?)", name,
                         whole);
    }
  }
  return fmt::format("unknown flag '{}'", name);
}

std::vector<po::option> split(const Syntax& syntax, const po::options_description& description,
                              const Words& words) {
  po::command_line_parser parser(words);
  parser.options(description);
  parser.style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
  if (syntax.stop_at_operand) parser.extra_style_parser(take_program);
  try {
    return parser.run().options;
  } catch (const po::unknown_option& error) {
    Arguments{syntax.command}.refuse(unknown_flag(syntax, error.get_option_name()));
  } catch (const po::error& error) {
    Arguments{syntax.command}.refuse(error.what());
  }
}

// In order, and not through a variables_map: of --stacks and --no-stacks, the later counts.
void fill_targets(const Syntax& syntax, const Arguments& arguments) {
  for (auto given = arguments.flags.begin(); given != arguments.flags.end(); ++given) {
    const Flag& flag = *std::ranges::find(syntax.flags, given->first, &Flag::name);
    const auto is_again = [&](const auto& later) { return later.first == given->first; };
    if (flag.target.repeats || std::none_of(given + 1, arguments.flags.end(), is_again)) {
      give_value(flag, given->second);
    }
  }
}

}  // namespace

double parse_in(const Range& range, std::string_view flag, std::string_view text) {
  const std::optional<double> number = parse_quantity(range.dimension, text);
  if (!number || *number < range.least || *number > range.most ||
      (range.is_whole && *number != std::round(*number))) {
    throw std::runtime_error(fmt::format(fmt::runtime(range.refusal), flag, text));
  }
  return range.dimension == Dimension::share ? *number / 100 : *number;
}

void give_value(const Flag& flag, const std::string& text) {
  const std::unique_ptr<po::value_semantic> typed(typed_value_of(flag));
  boost::any value;
  typed->parse(value, {text}, false);
  typed->notify(value);
}

std::string choices_text(Words words, bool first_is_default) {
  if (first_is_default) words.front() += " (the default)";
  return fmt::format("{} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back());
}

std::size_t choose(const Words& choices, std::string_view flag, std::string_view given) {
  const std::size_t index = std::ranges::find(choices, given) - choices.begin();
  if (index < choices.size()) return index;
  throw std::runtime_error(fmt::format("--{} does not take '{}'. Choose one of: {}.", flag, given,
                                       fmt::join(choices, ", ")));
}

bool Arguments::has(std::string_view name) const {
  return std::ranges::any_of(flags, [&](const auto& flag) { return flag.first == name; });
}

void Arguments::refuse(std::string_view problem) const {
  throw std::runtime_error(fmt::format("{}. See `callsift {} --help`.", problem, command));
}

std::optional<Arguments> parse_arguments(const Syntax& syntax, const Words& words) {
  po::options_description description("Flags", kHelpColumns);
  for (const Flag& flag : syntax.flags) {
    description.add_options()(flag.names.c_str(), typed_value_of(flag), flag.help.c_str());
  }
  description.add_options()("help,h", "show this help");
  Arguments arguments{syntax.command};
  for (const po::option& option : split(syntax, description, words)) {
    std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      arguments.operands.push_back(std::move(value));
    } else if (option.original_tokens.size() > 1 && value.starts_with("--")) {
      // Boost would take the "--" of `-o -- PROGRAM` for the name of a file.
      arguments.refuse(fmt::format("--{} needs a value", option.string_key));
    } else {
      arguments.flags.emplace_back(option.string_key, std::move(value));
    }
  }
  if (!arguments.has("help")) {
    fill_targets(syntax, arguments);
    return arguments;
  }
  std::cout << fmt::format("Usage: callsift {} [FLAGS] {}\n\n{}\n\n", syntax.command,
                           syntax.operands, syntax.purpose)
            << description << "\nExample:\n  " << syntax.example << '\n';
  return std::nullopt;
}

}  // namespace callsift
