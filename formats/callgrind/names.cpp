#include "formats/callgrind/names.hpp"

#include <charconv>

namespace callsift {
namespace {
constexpr std::string_view kUnknown = "???";
}

std::string_view CallgrindNames::expand(std::string_view spelling, Ids& ids) const {
  if (spelling.empty()) return kUnknown;
  const std::size_t close = spelling.find(')');
  if (!spelling.starts_with('(') || close == spelling.npos) return spelling;
  std::uint64_t id = 0;
  const auto [stop, error] = std::from_chars(&spelling[1], &spelling[close], id);
  if (error != std::errc() || stop != &spelling[close]) return spelling;  // "(below main)"
  if (const std::string_view name = trimmed(spelling.substr(close + 1)); !name.empty()) {
    return ids[id] = name;
  }
  const auto known = ids.find(id);
  if (known == ids.end()) lines_.reject("no earlier line gave a name to this ID");
  return known->second;
}

ModuleId CallgrindNames::module(std::string_view spelling) {
  const std::string_view path = expand(spelling, module_ids_);
  if (path == kUnknown) return kNone;
  const auto [known, is_new] = modules_.try_emplace(path, profile_.modules.size());
  if (is_new) profile_.modules.push_back({std::string(path)});
  return known->second;
}

FileId CallgrindNames::file(std::string_view spelling) {
  std::string_view path = expand(spelling, file_ids_);
  if (path == kUnknown) return kNone;
  if (path.starts_with("/./")) path.remove_prefix(2);  // as our own writer spells a path
  const auto [known, is_new] = files_.try_emplace(path, profile_.files.size());
  if (is_new) profile_.files.emplace_back(path);
  return known->second;
}

std::string_view CallgrindNames::function_name(std::string_view spelling) {
  return expand(spelling, function_ids_);
}

FunctionId CallgrindNames::function(ModuleId module, FileId file, std::string_view name) {
  const auto [known, is_new] =
      functions_.try_emplace({module, file, name}, profile_.functions.size());
  if (is_new) profile_.functions.push_back({std::string(name), module, file});
  return known->second;
}

}  // namespace callsift
