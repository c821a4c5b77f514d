#include "profiler/analysis/query/pattern.hpp"

#include <array>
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

}  // namespace

Pattern::Pattern(const std::string& expression) : expression_(expression) {
  // glibc takes them, and can then recurse without end or take exponential time.
  if (has_back_reference(expression)) {
    throw std::invalid_argument("POSIX extended ones have no back-references");
  }
  std::string problem;
  compiled_ = compile(expression, problem);
  if (!compiled_) throw std::invalid_argument(problem);
  // glibc tries each start in turn, which takes the square of a name's length. From one start it
  // makes one pass. Brackets round the expression would take a lone `)` in it for their own.
  if (compile('(' + expression, problem)) return;
  if (auto one_pass = compile("^.*(" + expression + ')', problem)) compiled_ = std::move(one_pass);
}

bool Pattern::found_in(const std::string& text) const {
  return ::regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace callsift
