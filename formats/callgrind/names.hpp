// The objects, files and functions that a callgrind file names, as entries of a profile.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "formats/text_input.hpp"
#include "model/profile.hpp"

namespace callsift {

/// Keeps views of the file's text, which must outlive it. Each `spelling` is what follows a line's
/// `=`: a name, `(7) name` to give it an ID, or `(7)` to use one.
class CallgrindNames {
 public:
  CallgrindNames(Profile& profile, const TextLines& lines) : profile_(profile), lines_(lines) {}

  ModuleId module(std::string_view spelling);  // kNone for `???`
  FileId file(std::string_view spelling);      // likewise
  std::string_view function_name(std::string_view spelling);
  FunctionId function(ModuleId module, FileId file, std::string_view name);

 private:
  using Ids = std::unordered_map<std::uint64_t, std::string_view>;
  std::string_view expand(std::string_view spelling, Ids& ids) const;

  Profile& profile_;
  const TextLines& lines_;
  Ids module_ids_, file_ids_, function_ids_;
  std::unordered_map<std::string_view, ModuleId> modules_;
  std::unordered_map<std::string_view, FileId> files_;
  std::map<std::tuple<ModuleId, FileId, std::string_view>, FunctionId> functions_;
};

}  // namespace callsift
