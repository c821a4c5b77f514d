#include "model/system_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

using namespace std::string_view_literals;

constexpr std::array kGlibcParts = {"libc"sv,  "libm"sv,  "libpthread"sv,
                                    "librt"sv, "libdl"sv, "ld"sv};

constexpr std::array kPackagedRoots = {"/usr/"sv, "/lib/"sv,  "/lib64/"sv,
                                       "/bin/"sv, "/sbin/"sv, "/opt/rh/"sv};

constexpr std::array kUnpackagedRoots = {"/usr/local/"sv, "/usr/src/app/"sv};

constexpr std::array kPrebuiltPatterns = {
    "*/?(.)rustup/toolchains/*",
    "*/@(libexec|lib?(64))/valgrind/*",
    "*/lib@(LLVM*-rust-|rustc_driver-)*([!/])",
    "*/@(site-packages|dist-packages|node_modules)/*",
    "*/@(?(mini|ana|.)conda?(3)|miniforge?(3)|mambaforge|micromamba)/*",
    "*/.@(nvm|sdkman|pyenv|rbenv|ghcup|juliaup|julia|dotnet|bun|deno|volta|linuxbrew|pixi)/*",
    "*/@(uv/python|go/pkg/tool|opt/spack|hostedtoolcache|cmdline-tools)/*",
    "*/lib@(jvm|cuda|cudart|cublas|cudnn|mkl_*([!/])|iomp5).so*([!/])",
    "/@(snap|cvmfs|usr/local/go|usr/local/cuda*([!/])|opt/@(intel|nvidia|rocm*([!/])|google))/*"};

constexpr std::array kSourceRoots = {"/usr/include/"sv, "/usr/lib/"sv,      "/opt/rh/"sv,
                                     "/rustc/"sv,       "/usr/src/rustc"sv, "/rust/deps/"sv};

// Folders that are laid out alike under every prefix. `include` alone is none: projects have one.
constexpr std::array kSourceFolders = {
    "/include/c++/v1/"sv,       "/libstdc++-v3/"sv, "/sysroot/usr/include/"sv,
    "/sys-root/usr/include/"sv, "/rustlib/src/"sv,  "/include/boost/"sv,
    "/include/oneapi/"sv,       "/include/tbb/"sv,  "/QtCore/q"sv};

// As fnmatch patterns, each after a part that most paths lack and that is quick to look for.
constexpr std::array<std::pair<std::string_view, const char*>, 6> kSourcePatterns = {
    {{"/c++/", "*/include/c++/[0-9]*/*"},
     {"/c++/", "*/include/*-linux*/c++/[0-9]*/*"},
     {"/gcc/", "*/lib*/gcc/*-linux*/[0-9]*/include*/*"},
     {"/clang/", "*/lib*/clang/[0-9]*/include/*"},
     {"/library/", "*/rustc-1.*/library/*/src/*"},
     {"/library/", "*/rust-1.*/library/*/src/*"}}};

bool is_under(std::string_view path, const auto& roots) {
  return std::ranges::any_of(roots, [&](std::string_view root) { return path.starts_with(root); });
}

}  // namespace

std::string_view glibc_part(std::string_view module_path) {
  // Before glibc 2.34, `libc.so.6` was a link to a file such as `libc-2.28.so`.
  const std::string_view name = base_name(module_path);
  const std::size_t end = name.find_first_of(".-");
  const auto* part = std::ranges::find(kGlibcParts, name.substr(0, end));
  if (end == name.npos || part == kGlibcParts.end()) return {};
  return is_under(name.substr(end), std::array{".so"sv, "-2."sv, "-linux-"sv}) ? *part : ""sv;
}

bool is_in_store(std::string_view path) {
  return path.starts_with("/nix/store/") || path.starts_with("/gnu/store/");
}

bool is_packaged(std::string_view module_path) {
  return is_in_store(module_path) ||
         (is_under(module_path, kPackagedRoots) && !is_under(module_path, kUnpackagedRoots));
}

bool is_prebuilt(std::string_view module_path) {
  const std::string path(module_path);
  return std::ranges::any_of(kPrebuiltPatterns, [&](const char* pattern) {
    return ::fnmatch(pattern, path.c_str(), FNM_EXTMATCH) == 0;
  });
}

bool is_system_source(const std::string& source_path) {
  const auto is_in = [&](std::string_view folder) {
    return source_path.find(folder) != source_path.npos;
  };
  const auto fits = [&](const auto& pattern) {
    return is_in(pattern.first) && ::fnmatch(pattern.second, source_path.c_str(), 0) == 0;
  };
  // A store also holds copies of the user's own source trees.
  if (is_in_store(source_path) && is_in("/include/") && !is_in("-source/")) return true;
  return is_under(source_path, kSourceRoots) || std::ranges::any_of(kSourceFolders, is_in) ||
         std::ranges::any_of(kSourcePatterns, fits);
}

}  // namespace callsift
