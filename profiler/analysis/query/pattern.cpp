#include "profiler/analysis/query/pattern.hpp"

#include <regex.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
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

/// Of the bracket expression, escape, group's opening or single sign that comes next.
std::size_t token_size(std::string_view rest) {
  if (rest.starts_with("(?")) return 3;
  if (!rest.starts_with('[')) return rest.starts_with('\\') ? 2 : 1;
  std::size_t at = rest.starts_with("[^") ? 2 : 1;
  do {  // a `]` that comes first stands for itself
    if (rest.substr(at).starts_with("[:")) at = std::min(rest.find(":]", at), rest.size()) + 1;
  } while (++at < rest.size() && rest[at] != ']');
  return at + 1;
}

/// Spells Perl's additions in POSIX's way, but for lookaheads, which it has no way for.
struct Translation {
  explicit Translation(std::string_view rest) {
    for (int lookahead_depth = 0; !rest.empty();) {
      std::string token(rest.substr(0, token_size(rest)));
      rest.remove_prefix(token.size());
      const bool opens_lookahead = token == "(?=" || token == "(?!";
      looks_ahead = looks_ahead || opens_lookahead;
      if (opens_lookahead || lookahead_depth > 0) {
        lookahead_depth += token[0] == '(' ? 1 : token == ")" ? -1 : 0;
      }
      // libstdc++ would match it wherever the lookahead begins.
      if (token == "^" && lookahead_depth > 0) {
        throw std::invalid_argument("^ must come before a lookahead, not inside it");
      }
      token = token == "(?:" ? "(" : token == "\\d" ? "[0-9]" : token == "\\D" ? "[^0-9]" : token;
      if (token[0] == '[') {
        boost::replace_all(token, "\\d", "[:digit:]");
        boost::replace_all(token, "\\w", "_[:alnum:]");
        boost::replace_all(token, "\\s", "[:space:]");
      }
      posix += token;
      perl += token == "\\<" ? R"(\b(?=\w))" : token == "\\>" ? R"(\b(?!\w))" : token;
    }
  }

  std::string posix;
  std::string perl;  // with the same meaning
  bool looks_ahead = false;
};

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

Pattern lookahead_pattern(const std::string& expression) {
  std::regex regex(expression);
  // In one pass, as above, and by the matcher that does not recurse for each character.
  regex.assign("[^]*(?:" + expression + ')',
               std::regex::nosubs | std::regex_constants::__polynomial);
  return [regex](const std::string& text) {
    return std::regex_search(text, regex, std::regex_constants::match_continuous);
  };
}

}  // namespace

Pattern compile_pattern(const std::string& expression, PatternTies ties) {
  try {
    if (ties == PatternTies::perl) {
      return [regex = std::regex(expression)](const std::string& text) {
        return std::regex_search(text, regex);
      };
    }
  } catch (const std::regex_error&) {  // NOLINT(bugprone-empty-catch): then there is no tie
  }
  // glibc takes them, and can then recurse without end or take exponential time.
  if (has_back_reference(expression)) {
    throw std::invalid_argument("POSIX extended ones have no back-references");
  }
  const Translation translation(expression);
  try {
    return translation.looks_ahead ? lookahead_pattern(translation.perl)
                                   : posix_pattern(translation.posix);
  } catch (const std::regex_error& error) {
    throw std::invalid_argument(error.what());
  }
}

}  // namespace callsift
