// A flag, and the typed place where its value goes.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "model/text/quantities.hpp"

namespace callsift {

using Words = std::vector<std::string>;

/// The values that a flag takes.
struct Range {
  Dimension dimension = Dimension::count;
  double least = 0;
  double most = 0;
  std::string_view refusal;  // for fmt, with the flag's name and what was typed
  bool is_whole = false;
};

/// In the dimension's smallest unit; a share as a fraction. Throws the refusal.
double parse_in(const Range& range, std::string_view flag, std::string_view text);

/// A flag without a value uses the first function, and one with a value the third or the second.
struct Target {
  std::function<void(bool)> take_switch;
  std::function<void(const std::string&)> take_text;
  std::function<void(double)> take_number;
  Range range;
  bool repeats = false;  // otherwise, only the last of its values counts
};

struct Flag {
  std::string names;  // "json", or with a letter "output,o"
  std::string value;  // what the help calls its value; empty if it takes none
  std::string help;
  Target target;

  std::string name() const { return names.substr(0, names.find(',')); }
};
using Flags = std::vector<Flag>;

/// Gives the flag's target the value that `text` stands for. Throws if that is none.
void give_value(const Flag& flag, const std::string& text);

inline Target sets(bool& place, bool value = true) {
  return {.take_switch = [&place, value](bool is_on) { place = is_on == value; }};
}

inline Target with_last(std::function<void(const std::string&)> take) {
  return {.take_text = std::move(take)};
}

inline Target with_each(std::function<void(const std::string&)> take) {
  return {.take_text = std::move(take), .repeats = true};
}

template <typename Text>
Target into(Text& place) {
  return with_last([&place](const std::string& text) { place = text; });
}

inline Target into(Words& list) {
  return with_each([&list](const std::string& text) { list.push_back(text); });
}

/// The place holds a number or a duration, and may be optional.
template <typename Number>
Target into(Number& place, const Range& range) {
  const auto take = [&place](double number) {
    using Plain = std::remove_reference_t<decltype(*std::optional(place))>;
    if constexpr (std::is_floating_point_v<Plain>) {
      place = number;
    } else {
      place = static_cast<Plain>(std::llround(number));
    }
  };
  return {.take_number = take, .range = range};
}

/// The words of a table's rows, as the help lists them: "a (the default), b or c".
std::string choices_text(Words words, bool first_is_default = true);

template <typename Table>
Words words_of(const Table& table) {
  Words words;
  for (const auto& row : table) words.emplace_back(row.word);
  return words;
}

/// Which of the `choices` was given to `--flag`. Throws, listing them, if none was.
std::size_t choose(const Words& choices, std::string_view flag, std::string_view given);

}  // namespace callsift
