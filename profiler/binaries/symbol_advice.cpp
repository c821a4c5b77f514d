#include "profiler/binaries/symbol_advice.hpp"

#include <fstream>

#include "model/notes/make_note.hpp"
#include "model/system_files.hpp"

namespace callsift {
namespace fs = std::filesystem;
namespace {

/// True where there is no dpkg to ask.
bool may_be_of_a_package(const std::string& path, const fs::path& root) {
  // A package may list a file by either name, where /lib and /bin are links into /usr.
  const std::string alias = path.starts_with("/usr/") ? path.substr(4) : "/usr" + path;
  std::error_code error;
  bool has_lists = false;
  for (fs::directory_iterator list(root / "var/lib/dpkg/info", error), end; list != end;
       list.increment(error)) {
    if (list->path().extension() != ".list") continue;
    has_lists = true;
    std::ifstream in(list->path());
    for (std::string line; std::getline(in, line);) {
      if (line == path || line == alias) return true;
    }
  }
  return !has_lists;
}

}  // namespace

bool looks_user_built(const std::string& path) {
  return !is_packaged(path) && !is_prebuilt(path) && glibc_part(path).empty();
}

bool is_user_built(const std::string& path, const fs::path& root) {
  if (looks_user_built(path)) return true;
  if (is_prebuilt(path) || is_in_store(path) || !glibc_part(path).empty()) return false;
  // A file that is not here, as of a container or another host, is on none of our lists.
  std::error_code missing;
  const fs::path real = fs::canonical(root / fs::path(path).relative_path(), missing);
  return !missing && !may_be_of_a_package(root == "/" ? real.string() : path, root);
}

Note symbol_advice(const std::string& module_path, bool asked_debuginfod, const fs::path& root) {
  const auto has = [&](const char* path) {
    std::error_code error;
    return fs::exists(root / path, error);
  };
  if (is_user_built(module_path, root)) return make_note("build_with_symbols");
  const std::optional<Note> or_ask = note_if(!asked_debuginfod, "or_debuginfod");
  const bool is_from_distribution =
      is_packaged(module_path) && !is_in_store(module_path) && !is_prebuilt(module_path);
  if (is_from_distribution && has("etc/debian_version")) {
    return glibc_part(module_path).empty() ? make_note("install_dbgsym", module_path, or_ask)
                                           : make_note("install_libc_dbg", module_path, or_ask);
  }
  if (is_from_distribution && (has("var/lib/rpm") || has("usr/lib/sysimage/rpm"))) {
    return make_note("install_debuginfo", module_path, or_ask);
  }
  return make_note("get_debug_file", module_path, or_ask);
}

}  // namespace callsift
