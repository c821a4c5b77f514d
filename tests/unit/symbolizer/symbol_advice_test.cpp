#include "profiler/recorder/symbol_advice.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

namespace callsift {
namespace {
namespace fs = std::filesystem;
using testing::HasSubstr;

/// On a system that has only `mark`.
std::string advice(const char* mark, const std::string& module) {
  const fs::path root = testing::TempDir() + "callsift-advice-" + std::to_string(::getpid());
  fs::create_directories(root / mark);
  std::string text = how_to_get_symbols(module, root);
  fs::remove_all(root);
  return text;
}

TEST(SymbolAdvice, IsInTheTermsOfTheDistribution) {
  EXPECT_EQ(advice("etc/debian_version", "/lib/x86_64-linux-gnu/libc-2.31.so"),
            "Install libc6-dbg.");
  EXPECT_THAT(advice("etc/debian_version", "/usr/bin/xz"), HasSubstr("find-dbgsym-packages"));
  EXPECT_THAT(advice("var/lib/rpm", "/usr/lib64/libc-2.17.so"), HasSubstr("rpm -qf"));
  EXPECT_THAT(advice("var/lib/pacman", "/usr/lib/libc.so.6"), HasSubstr("Get its debug file"));
}

TEST(SymbolAdvice, NamesNoPackageForWhatTheDistributionDidNotInstall) {
  EXPECT_THAT(advice("etc/debian_version", "/nix/store/ab12-xz/bin/xz"),
              HasSubstr("Get its debug file"));
  EXPECT_THAT(advice("etc/debian_version", "/env/sysroot/lib64/libc.so.6"),
              HasSubstr("Get its debug file"));
  EXPECT_THAT(advice("etc/debian_version", "/usr/local/bin/app"), HasSubstr("Build it with -g"));
}

}  // namespace
}  // namespace callsift
