#include "profiler/os/kernel_symbols.hpp"

#include <gtest/gtest.h>

#include <string>

namespace callsift {
namespace {

constexpr std::uint64_t kImage = 0xffffffff81000000;
constexpr std::uint64_t kLoaded = 0xffffffffc0000000;

constexpr const char* kListing =
    "0000000000001000 A cpu_debug_store\n"
    "ffffffff81000000 T _stext\n"
    "ffffffff81000100 T __pfx_vfs_read\n"
    "ffffffff81000110 T vfs_read\n"
    "ffffffff81000200 T __ia32_sys_getpid\n"
    "ffffffff81000200 T __x64_sys_getpid\n"
    "ffffffff81000200 D some_table\n"
    "ffffffff81000300 t lookup.isra.0.cold\n"
    "ffffffff81000400 t .slowpath\n"
    "ffffffff81000500 W long_and_weak\n"
    "ffffffff81008000 T _etext\n"
    "ffffffff81009000 D jiffies\n"
    "ffffffffc0020100 t ext4_sync_file\t[ext4]\n"
    "ffffffffc0020000 t ext4_map_blocks\t[ext4]\n"
    "ffffffffc0010000 d ext4_table\t[ext4]\n"
    "ffffffffc0000000 t xfs_read\t[xfs]\n"
    "ffffffffc0030040 t bpf_prog_6deef7357e7b4530_filter\t[bpf]";

std::string at(std::uint64_t address, const char* listing = kListing) {
  const KernelSymbols symbols(listing);
  const auto found = symbols.find(address);
  return found ? std::string(found->module).append(":").append(found->name) : "none";
}

TEST(KernelSymbols, AFunctionReachesToTheNextSymbol) {
  EXPECT_EQ(at(kImage + 0x110), ":vfs_read");
  EXPECT_EQ(at(kImage + 0x1ff), ":vfs_read");
  EXPECT_EQ(at(kImage + 0x7fff), ":long_and_weak");
}

TEST(KernelSymbols, OfAliasesTheLastFunctionListedIsChosen) {
  EXPECT_EQ(at(kImage + 0x200), ":__x64_sys_getpid");
}

TEST(KernelSymbols, PaddingAndClonesCountAsTheirFunction) {
  EXPECT_EQ(at(kImage + 0x108), ":vfs_read");
  EXPECT_EQ(at(kImage + 0x300), ":lookup");
  EXPECT_EQ(at(kImage + 0x400), ":.slowpath");
}

TEST(KernelSymbols, WhatIsNotCodeHasNoName) {
  for (const std::uint64_t address :
       {std::uint64_t{0x1000}, kImage - 1, kImage + 0x8000, kImage + 0x9000, kLoaded + 0x10000}) {
    EXPECT_EQ(at(address), "none") << std::hex << address;
  }
}

TEST(KernelSymbols, ModulesMayBeListedInAnyOrder) {
  EXPECT_EQ(at(kLoaded + 0x10), "xfs:xfs_read");
  EXPECT_EQ(at(kLoaded + 0x200ff), "ext4:ext4_map_blocks");
  EXPECT_EQ(at(kLoaded + 0x20100), "ext4:ext4_sync_file");
  EXPECT_EQ(at(kLoaded + 0x30050), "bpf:bpf_prog_6deef7357e7b4530_filter");
}

TEST(KernelSymbols, CodeLoadedLaterIsNotGivenToTheModuleBeforeIt) {
  EXPECT_EQ(at(kLoaded + 0x21fff), "ext4:ext4_sync_file");
  EXPECT_EQ(at(kLoaded + 0x22000), "none");
  EXPECT_EQ(at(UINT64_MAX), "none");
}

TEST(KernelSymbols, HiddenAddressesLeaveNothing) {
  EXPECT_TRUE(KernelSymbols("0000000000000000 T _stext\n0000000000000000 t f\t[ext4]\n").empty());
  EXPECT_TRUE(KernelSymbols("").empty());
}

TEST(KernelSymbols, LinesOfAnotherFormAreSkipped) {
  EXPECT_EQ(at(0x28, "\n10 T f\nxyz T g\n20\n21 T\n22 T \n23Tname\n10000000000000024 T h\n"), ":f");
}

}  // namespace
}  // namespace callsift
