#include "profiler/analysis/runtime_code.hpp"

#include <algorithm>
#include <initializer_list>

#include "model/kernel_code.hpp"
#include "model/system_files.hpp"
#include "model/text/printable.hpp"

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

// Rust's libraries, and often the others, are linked into the program, where only a name tells.
bool is_locking_library(const Profile& profile, const Function& function) {
  std::string_view name = function.name;
  if (name.starts_with('<')) name.remove_prefix(1);
  return is_in_library(profile, function, {"libtbb.so", "libabsl_synchronization"}) ||
         begins_with(name, {"std::sys::", "std::sys_common::", "std::sync::", "parking_lot::",
                            "parking_lot_core::", "lock_api::", "tbb::detail::r1::",
                            "AbslInternalPerThreadSem"}) ||
         (name.starts_with("absl::") &&
          std::ranges::any_of(
              Prefixes{"::Mutex", "::CondVar::", "::Notification::", "::synchronization_internal"},
              [&](std::string_view part) {
                return name.substr(0, name.find_first_of("<(")).find(part) != name.npos;
              }));
}

// In a static program only its names tell, and as a rule it has no debug information.
bool is_linked_libc(const Function& function) {
  return function.file == kNone && begins_with(function.name, {"__lll_",
                                                               "__pthread_",
                                                               "___pthread_",
                                                               "pthread_",
                                                               "__futex_",
                                                               "futex_wait",
                                                               "__new_sem_",
                                                               "do_futex_wait",
                                                               "sem_wait",
                                                               "sem_timedwait",
                                                               "__libc_read",
                                                               "__libc_write",
                                                               "_IO_",
                                                               "__syscall_cp",
                                                               "__timedwait",
                                                               "clock_nanosleep",
                                                               "__clock_nanosleep",
                                                               "__nanosleep",
                                                               "nanosleep",
                                                               "usleep",
                                                               "epoll_wait",
                                                               "__poll",
                                                               "__select"});
}

}  // namespace

bool is_runtime(const Profile& profile, const Function& function) {
  if (is_kernel_module(profile, function.module)) return true;
  if (function.file != kNone && is_system_source(profile.files[function.file])) return true;
  if (function.module != kNone) {
    // A program calls libm for its work, and never waits in it.
    const std::string_view part = glibc_part(profile.modules[function.module].path);
    if (!part.empty()) return part != "libm";
  }
  return is_openmp(profile, function) || is_locking_library(profile, function) ||
         is_linked_libc(function) ||
         is_in_library(profile, function,
                       {"linux-vdso", "[vdso]", "libstdc++.so", "libc++.so", "libc++abi.so",
                        "libQt5Core.so", "libQt6Core.so", "libcallsift.so"});
}

bool is_openmp(const Profile& profile, const Function& function) {
  return is_in_library(profile, function, {"libgomp", "libomp.so", "libomp-", "libiomp5"}) ||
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
