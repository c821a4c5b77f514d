#include "profiler/analysis/runtime_code.hpp"

#include <algorithm>
#include <initializer_list>

#include "formats/printable.hpp"

namespace callsift {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

bool begins_with(std::string_view text, Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return text.starts_with(one); });
}

bool is_in_library(const Profile& profile, const Function& function, Prefixes libraries) {
  return function.module != kNone &&
         begins_with(base_name(profile.modules[function.module].path), libraries);
}

}  // namespace

bool is_runtime(const Profile& profile, const Function& function) {
  if (function.file != kNone &&
      begins_with(profile.files[function.file], {"/usr/include/", "/rustc/", "/usr/src/rustc"})) {
    return true;
  }
  return is_openmp(profile, function) ||
         is_in_library(
             profile, function,
             {"libc.so", "libpthread.so", "ld-linux", "linux-vdso", "[vdso]", "libstdc++.so",
              "libc++.so", "libQt5Core.so", "libQt6Core.so", "libcallsift.so"});
}

bool is_openmp(const Profile& profile, const Function& function) {
  return is_in_library(profile, function, {"libgomp", "libomp.so", "libiomp5"}) ||
         begins_with(function.name, {"GOMP_", "gomp_", "__kmp"});
}

bool is_mpi(const Profile& profile, const Function& function) {
  // A rank spins in the transports, UCX and libfabric, and its stack may not reach up to the call.
  return is_in_library(profile, function,
                       {"libmpi.so", "libmpi_", "libmpich", "libmpifort", "libopen-pal",
                        "libopen-rte", "libpmix", "mca_", "libucp.so", "libucs.so", "libuct.so",
                        "libuct_", "libfabric.so"}) ||
         begins_with(function.name, {"MPI_", "PMPI_"});
}

}  // namespace callsift
