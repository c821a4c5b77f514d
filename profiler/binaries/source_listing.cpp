#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "model/notes/make_note.hpp"
#include "profiler/binaries/listing.hpp"
#include "profiler/binaries/symbol_advice.hpp"

namespace callsift {
namespace {

constexpr std::uint32_t kContext = 3;      // lines around each that has a cost
constexpr std::uint32_t kLongestGap = 20;  // a stretch without cost that is still shown

using LineCosts = std::map<std::uint32_t, SelfAndTotal>;

/// What a source file is older than, unless it was changed; 0 if that is unknown.
std::int64_t built_ns(const Profile& profile, const Function& function) {
  const std::int64_t linked =
      function.module == kNone ? 0 : profile.modules[function.module].modified_ns;
  return linked != 0 ? linked : profile.run.started_unix_ns;
}

std::optional<std::vector<std::string>> read_source(const std::string& path, std::int64_t built,
                                                    Notes& notes) {
  struct stat status {};
  const bool is_found = ::stat(path.c_str(), &status) == 0;
  std::ifstream in;
  if (is_found && S_ISREG(status.st_mode)) in.open(path);  // a FIFO would never answer
  if (!in.is_open()) {
    const bool is_special = is_found && !S_ISREG(status.st_mode);
    notes.push_back(
        make_note("source_missing", path,
                  is_special ? "Not a regular file" : std::generic_category().message(errno)));
    return std::nullopt;
  }
  if (built != 0 && status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec > built) {
    notes.push_back(make_note("source_newer", path));
  }
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line); lines.push_back(line)) {
    if (line.ends_with('\r')) line.pop_back();
    if (lines.empty() && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  }
  return lines;
}

std::set<std::uint32_t> lines_to_show(const LineCosts& costs, std::uint32_t definition,
                                      std::size_t length) {
  std::set<std::uint32_t> anchors;
  for (const auto& [line, cost] : costs) anchors.insert(line);
  std::set<std::uint32_t> shown = anchors;
  anchors.insert(definition);
  std::uint32_t previous = 0;
  for (const std::uint32_t anchor : anchors) {
    if (anchor == 0 || anchor > length) continue;
    std::uint32_t first = anchor == definition ? anchor : std::max(anchor, kContext + 1) - kContext;
    if (previous != 0 && anchor - previous <= kLongestGap) first = previous;
    for (std::uint32_t line = first; line <= anchor + kContext && line <= length; ++line) {
      shown.insert(line);
    }
    previous = anchor;
  }
  return shown;
}

ListedFile list_file(const std::string& path, const LineCosts& costs, std::uint32_t definition,
                     std::int64_t built, Notes& notes) {
  const auto source = path.empty() ? std::nullopt : read_source(path, built, notes);
  const std::size_t length = source ? source->size() : 0;
  if (source && !costs.empty() && costs.rbegin()->first > length) {
    notes.push_back(make_note("source_shorter", path, costs.rbegin()->first));
  }
  ListedFile file{path};
  for (const std::uint32_t line : lines_to_show(costs, definition, length)) {
    ListedLine& listed = file.lines.emplace_back(ListedLine{line});
    if (source && line >= 1 && line <= length) listed.text = (*source)[line - 1];
    if (const auto cost = costs.find(line); cost != costs.end()) listed.costs = cost->second;
  }
  return file;
}

Note no_lines_note(const Profile& profile, const Function& function) {
  if (profile.import) return make_note("no_lines_imported");
  if (function.module == kNone) return make_note("no_lines_for_label");
  const std::string& path = profile.modules[function.module].path;
  if (!path.starts_with('/')) return make_note("no_lines", path);
  return make_note("no_lines", path, symbol_advice(path, false));
}

}  // namespace

void list_source(const Profile& profile, const FunctionPositions& positions,
                 const symbolizer::Options& naming, Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  for (const auto& [id, costs] : positions.lines) {
    const bool has_definition = id == function.file;
    const std::string path =
        id == kNone ? "" : symbolizer::mapped_source(profile.files[id], naming.source_map);
    listing.files.insert(has_definition ? listing.files.begin() : listing.files.end(),
                         list_file(path, costs, has_definition ? function.line : 0,
                                   built_ns(profile, function), listing.notes));
  }
  if (positions.lines.size() == 1 && positions.lines.contains(kNone)) {
    listing.notes.push_back(no_lines_note(profile, function));
  }
}

}  // namespace callsift
