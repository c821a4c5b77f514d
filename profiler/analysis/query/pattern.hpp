// A user's POSIX extended regular expression. Unlike std::regex, it is safe on a very long name.
#pragma once

#include <regex.h>

#include <memory>
#include <string>

namespace callsift {

class Pattern {
 public:
  /// Throws std::invalid_argument with the reason.
  explicit Pattern(const std::string& expression);

  /// Whether it matches any part of the text.
  bool found_in(const std::string& text) const;
  const std::string& expression() const { return expression_; }

 private:
  std::string expression_;
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace callsift
