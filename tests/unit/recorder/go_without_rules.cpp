// Prints how many functions a file's Go tables have, and then each that is left without a rule:
// "refused NAME" if its table and its code seem to disagree, or "partly NAME".
#include <fcntl.h>

#include <iostream>

#include "profiler/recorder/rules/go_rules.hpp"
#include "symbolizer/go/table_search.hpp"

int main(int, char** arguments) try {
  using namespace callsift;
  const Module module{arguments[1]};
  const Descriptor descriptor(open(arguments[1], O_RDONLY | O_CLOEXEC));
  const auto tables = symbolizer::find_go_tables(symbolizer::ElfFile::open(module.path));
  if (!tables) return 1;
  CodeFile code(module, descriptor);
  GoRules rules(*tables, code);
  std::cout << tables->size() << '\n';
  for (std::size_t index = 0; index < tables->size(); ++index) {
    const auto function = tables->function(index);
    if (!function) continue;
    auto span = rules.find(function->begin);
    if (!span) std::cout << "refused " << function->name << '\n';
    while (span && span->rule.kind != unwinder::Rule::Kind::missing) {
      span = span->end < function->end ? rules.find(span->end) : std::nullopt;
    }
    if (span) std::cout << "partly " << function->name << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
