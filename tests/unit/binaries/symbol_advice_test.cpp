#include "profiler/binaries/symbol_advice.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

namespace callsift {
namespace {
namespace fs = std::filesystem;
using testing::HasSubstr;

/// On a system that has only `mark`.
std::string advice(const char* mark, const std::string& module) {
  const fs::path root = testing::TempDir() + "callsift-advice-" + std::to_string(::getpid());
  fs::create_directories(root / mark);
  std::string text = wording_of(symbol_advice(module, false, root));
  fs::remove_all(root);
  return text;
}

TEST(SymbolAdvice, IsInTheTermsOfTheDistribution) {
  EXPECT_EQ(advice("etc/debian_version", "/lib/x86_64-linux-gnu/libc-2.31.so"),
            "Install libc6-dbg, or use --debuginfod.");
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

TEST(SymbolAdvice, AsksNobodyToRebuildAToolchain) {
  for (const char* path : {"/home/a/.rustup/toolchains/stable/lib/libLLVM.so.19.1-rust-1.85.0",
                           "/opt/rust/lib/librustc_driver-0a1b.so", "/opt/miniconda3/bin/python3",
                           "/srv/venv/lib/python3.11/site-packages/numpy/_core.so",
                           "/opt/jdk-21/lib/server/libjvm.so", "/usr/local/go/bin/go"}) {
    EXPECT_THAT(advice("etc/debian_version", path), HasSubstr("Get its debug file")) << path;
  }
  EXPECT_THAT(advice("etc/debian_version", "/home/a/conda-tools/app"), HasSubstr("with -g"));
}

TEST(SymbolAdvice, TellsOnesOwnProgramFromThePackagesBesideIt) {
  const fs::path root = testing::TempDir() + "callsift-lists-" + std::to_string(::getpid());
  for (const char* made :
       {"etc/debian_version", "var/lib/dpkg/info", "usr/bin/xz", "usr/bin/own"}) {
    fs::create_directories(root / made);
  }
  std::ofstream(root / "var/lib/dpkg/info/xz-utils.list") << "/bin\n/bin/xz\n";
  EXPECT_THAT(wording_of(symbol_advice("/usr/bin/own", false, root)),
              HasSubstr("Build it with -g"));
  const std::string packaged = wording_of(symbol_advice("/usr/bin/xz", true, root));
  EXPECT_THAT(packaged, HasSubstr("find-dbgsym-packages"));
  EXPECT_THAT(packaged, testing::Not(HasSubstr("--debuginfod")));
  fs::remove_all(root);
}

}  // namespace
}  // namespace callsift
