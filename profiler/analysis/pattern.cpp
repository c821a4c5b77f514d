#include "profiler/analysis/pattern.hpp"

#include <array>
#include <stdexcept>

namespace callsift {

Pattern::Pattern(const std::string& expression) : expression_(expression) {
  auto compiled = std::make_unique<regex_t>();
  if (const int error = ::regcomp(compiled.get(), expression.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> reason{};
    ::regerror(error, compiled.get(), reason.data(), reason.size());
    throw std::invalid_argument(reason.data());
  }
  compiled_.reset(compiled.release(), [](regex_t* done) {
    ::regfree(done);
    delete done;
  });
}

bool Pattern::found_in(const std::string& text) const {
  return ::regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace callsift
