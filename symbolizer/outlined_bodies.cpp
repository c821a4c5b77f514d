#include "symbolizer/outlined_bodies.hpp"

#include <algorithm>
#include <set>

#include "symbolizer/demangle.hpp"

namespace callsift::symbolizer {
namespace {

bool is_body(const SymbolTable::Entry* function) {
  return function != nullptr && is_outlined_by_clang(function->value.name);
}

}  // namespace

const std::vector<std::uint64_t>& OutlinedBodies::references_to(const Function& body) {
  if (references_.empty()) {
    for (const Function& function : symbols_.entries()) {
      if (is_body(&function)) references_[function.begin];
    }
    if (file_ != nullptr) find_references(*file_, references_);
  }
  return references_[body.begin];
}

// Its first instruction may be that of an inlined function.
Position OutlinedBodies::start_of(const Function& body) {
  Unit* unit = unit_at(body.begin);
  if (unit == nullptr) return {};
  const std::vector<Entry> chain = unit->functions_at(body.begin);
  return chain.size() > 1 ? sources_.of_call(*unit, chain[1])
                          : sources_.of_address(*unit, body.begin);
}

// The address may be taken early, outside the writer's inlined code. The directive's own code
// follows, and has the last line up to the body's first.
std::optional<std::uint64_t> OutlinedBodies::by_lines(const Function& body, Position start) {
  constexpr std::uint64_t kFurthest = 16 << 10, kShorterThanACall = 4;
  constexpr int kMostReferences = 4;
  std::optional<std::uint64_t> best;
  std::uint32_t best_line = 0;
  int tried = 0;
  for (const std::uint64_t reference : references_to(body)) {
    const Function* user = symbols_.holding(reference);
    const Unit* unit = unit_at(reference);
    if (user == nullptr || user == &body || unit == nullptr) continue;
    const std::uint64_t end = std::min(user->end, reference + kFurthest);
    for (std::uint64_t address = reference; address < end; address += kShorterThanACall) {
      const Position here = sources_.of_address(*unit, address);
      if (here.file != start.file || here.line > start.line || here.line <= best_line) continue;
      if (here.line == start.line) return address;
      best = address;
      best_line = here.line;
    }
    if (++tried == kMostReferences) break;
  }
  return best;
}

// Several functions refer to a body once its writer has been inlined. If the writer is still one of
// them, its bodies lie just after it.
std::optional<std::uint64_t> OutlinedBodies::by_symbols(const Function& body) {
  std::set<const Function*> users;
  for (const std::uint64_t reference : references_to(body)) {
    users.insert(symbols_.holding(reference));
  }
  users.erase(nullptr);
  users.erase(&body);
  if (users.size() == 1) return (*users.begin())->begin;
  const Function* before = &body;
  while (is_body(before) && before->begin > 0) before = symbols_.preceding(before->begin - 1);
  return users.contains(before) ? std::optional(before->begin) : std::nullopt;
}

std::optional<std::uint64_t> OutlinedBodies::place_of(const Function& body) {
  const auto [known, is_new] = places_.try_emplace(&body);
  if (!is_new) return known->second;
  if (const Position start = start_of(body); start.line != 0) known->second = by_lines(body, start);
  const bool names_its_writer = !body.value.name.starts_with('.');
  if (!known->second && !names_its_writer) known->second = by_symbols(body);
  return known->second;
}

std::optional<std::uint64_t> OutlinedBodies::place_of_directive(std::uint64_t address) {
  constexpr int kDeepestBodies = 32;  // those of recursive tasks may refer to each other
  std::optional<std::uint64_t> place;
  for (int depth = 0; depth < kDeepestBodies; ++depth) {
    const Function* function = symbols_.holding(place.value_or(address));
    if (!is_body(function)) return place;
    const std::optional<std::uint64_t> outer = place_of(*function);
    if (!outer) return place;
    place = outer;
  }
  return std::nullopt;
}

}  // namespace callsift::symbolizer
