#include "profiler/analysis/query/pattern.hpp"

#include <regex.h>

#include <array>
#include <memory>
#include <regex>
#include <stdexcept>

namespace callsift {
namespace {

/// Null, with the reason in `problem`, if it is no expression.
std::shared_ptr<regex_t> compile(const std::string& expression, std::string& problem) {
  auto compiled = std::make_unique<regex_t>();
  if (const int error = ::regcomp(compiled.get(), expression.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> reason{};
    ::regerror(error, compiled.get(), reason.data(), reason.size());
    problem = reason.data();
    return nullptr;
  }
  return {compiled.release(), [](regex_t* done) {
            ::regfree(done);
            delete done;
          }};
}

bool has_back_reference(const std::string& expression) {
  for (auto at = expression.find('\\'); at != expression.npos; at = expression.find('\\', at + 2)) {
    if (expression[at + 1] >= '1' && expression[at + 1] <= '9') return true;
  }
  return false;
}

bool needs_perl(const std::string& expression) {
  bool in_brackets = false;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const char sign = expression[at];
    if (sign == '[' || sign == ']') in_brackets = sign == '[';
    if (sign == '(' && !in_brackets && expression[at + 1] == '?') return true;
    const std::string_view classes = in_brackets ? "dDwWsS" : "dD";
    if (sign == '\\' && classes.find(expression[++at]) != classes.npos) return true;
  }
  return false;
}

Pattern posix_pattern(const std::string& expression) {
  std::string problem;
  std::shared_ptr<regex_t> compiled = compile(expression, problem);
  if (!compiled) throw std::invalid_argument(problem);
  // glibc tries each start in turn, which takes the square of a name's length. From one start it
  // makes one pass. Brackets round the expression would take a lone `)` in it for their own.
  if (!compile('(' + expression, problem)) {
    if (auto one_pass = compile("^.*(" + expression + ')', problem)) compiled = std::move(one_pass);
  }
  return [compiled](const std::string& text) {
    return ::regexec(compiled.get(), text.c_str(), 0, nullptr, 0) == 0;
  };
}

Pattern perl_pattern(const std::string& expression, PatternTies ties) {
  std::regex regex(expression);
  auto start = std::regex_constants::match_default;
  if (ties == PatternTies::posix) {
    // In one pass, as above, and by the matcher that does not recurse for each character.
    const std::string edges = std::regex_replace(expression, std::regex(R"(\\[<>])"), R"(\b)");
    regex.assign("[^]*(?:" + edges + ')', std::regex::nosubs | std::regex_constants::__polynomial);
    start = std::regex_constants::match_continuous;
  }
  return [=](const std::string& text) { return std::regex_search(text, regex, start); };
}

}  // namespace

Pattern compile_pattern(const std::string& expression, PatternTies ties) {
  // glibc takes them, and can then recurse without end or take exponential time.
  if (ties == PatternTies::posix && has_back_reference(expression)) {
    throw std::invalid_argument("POSIX extended ones have no back-references");
  }
  try {
    if (ties == PatternTies::perl || needs_perl(expression)) return perl_pattern(expression, ties);
  } catch (const std::regex_error& error) {
    if (has_back_reference(expression)) throw std::invalid_argument(error.what());
  }
  return posix_pattern(expression);
}

}  // namespace callsift
