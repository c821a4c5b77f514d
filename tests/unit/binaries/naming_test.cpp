#include "profiler/binaries/naming.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>

#include <filesystem>

#include "profiler/os/descriptor.hpp"
#include "symbolizer/demangle.hpp"

namespace callsift {
namespace {

long counters[8];

std::uint64_t elf_address(const void* pointer) {
  Dl_info info{};
  ::dladdr(pointer, &info);
  return static_cast<const char*>(pointer) - static_cast<const char*>(info.dli_fbase);
}

Profile own_profile(const std::string& path) {
  const std::uint64_t start = elf_address(reinterpret_cast<void*>(&elf_address));
  return {.modules = {{path}},
          .locations = {{LocationKind::instruction, 0, start},
                        {LocationKind::return_address, 0, start}}};
}

std::string name_at(const Profile& profile, LocationId location) {
  return profile.functions.at(profile.locations.at(location).frames.at(0).function).name;
}

TEST(Naming, AReturnAddressBelongsToTheCodeBeforeIt) {
  Profile profile = own_profile("/proc/self/exe");
  name_profile(profile);
  EXPECT_EQ(name_at(profile, 0), "callsift::(anonymous namespace)::elf_address(void const*)");
  EXPECT_NE(name_at(profile, 1), name_at(profile, 0));
}

TEST(Naming, AnOpenDescriptorOutlivesTheFileAndIsLeftAsItWas) {
  const Descriptor file(::open("/proc/self/exe", O_RDONLY));
  ::lseek(file.get(), 99, SEEK_SET);
  Profile profile = own_profile("/deleted/app");
  EXPECT_TRUE(name_profile(profile, {{0, file.get()}}).empty());
  EXPECT_TRUE(name_at(profile, 0).starts_with("callsift::"));
  EXPECT_EQ(::lseek(file.get(), 0, SEEK_CUR), 99);
}

TEST(Naming, WithoutABuildIdAnotherModificationTimeMeansAnotherFile) {
  Profile profile = own_profile("/proc/self/exe");
  profile.modules[0].file_size = std::filesystem::file_size("/proc/self/exe");
  profile.modules[0].modified_ns = 1;
  EXPECT_EQ(name_profile(profile).size(), 1);
  EXPECT_TRUE(name_at(profile, 0).starts_with("exe+0x"));
}

TEST(Naming, LabelsAndStrayCodeGetOneFunctionEachEvenIfNamedTwice) {
  Profile profile{.locations = {{.kind = LocationKind::label, .label = "[lost]"},
                                {.address = 1},
                                {.address = 2}}};
  name_profile(profile);
  name_profile(profile);
  EXPECT_EQ(name_at(profile, 0), "[lost]");
  EXPECT_EQ(name_at(profile, 2), "[unknown code]");
  EXPECT_EQ(profile.functions.size(), 2);
}

TEST(Naming, AWaitObjectIsNamedAfterItsVariable) {
  Profile profile{.modules = {{"/proc/self/exe"}},
                  .wait_objects = {{.module = 0, .elf_address = elf_address(&counters[2])}}};
  name_profile(profile);
  EXPECT_EQ(profile.wait_objects[0].symbol, "callsift::(anonymous namespace)::counters+0x10");
}

TEST(Naming, TheVdsoIsNamedFromItsImage) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  const auto* image = reinterpret_cast<const std::byte*>(header);
  const std::size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  Profile profile{.modules = {{.path = "[vdso]", .image = {image, image + size}}}};
  for (std::uint64_t at = 0; at < size; ++at) {
    profile.locations.push_back({.module = 0, .address = at});
  }
  name_profile(profile);
  EXPECT_TRUE(std::any_of(profile.functions.begin(), profile.functions.end(),
                          [](const Function& one) { return one.name == "clock_gettime"; }));
}

TEST(Naming, OnlyAHotModuleWithoutSymbolsEarnsANote) {
  Profile profile = own_profile("/proc/self/exe");
  profile.locations[1] = {.module = 0, .address = 1};  // the ELF header, which no symbol covers
  profile.stacks = {{.location = 0}, {.location = 1}};
  profile.samples = {{.weight = 99, .stack = 0}, {.weight = 1, .stack = 1}};
  EXPECT_TRUE(name_profile(profile).empty());
  profile.samples[1].weight = 99;
  EXPECT_TRUE(wording_of(name_profile(profile).at(0)).starts_with("50% of the time"));
}

TEST(Naming, ManyMissingModulesShareANote) {
  Profile profile;
  for (ModuleId id = 0; id < 10; ++id) {
    profile.modules.push_back({"/deleted/" + std::to_string(id)});
    profile.locations.push_back({.module = id});
  }
  EXPECT_EQ(wording_of(name_profile(profile).back()), "7 more modules lack names or source lines.");
}

TEST(Demangling, PiecesAndCopiesTakeTheNameOfTheWhole) {
  EXPECT_EQ(symbolizer::readable_name("_Z1fi.isra.0.part.1.cold"), "f(int)");
  EXPECT_EQ(symbolizer::readable_name("main._omp_fn.0"), "main");
}

TEST(Demangling, DeepAndExponentialNamesAreBounded) {
  std::string doubling = "_Z1f1AIiiE";
  for (const char digit : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    doubling += std::string("S_IS") + digit + "_S" + digit + "_E";
  }
  EXPECT_TRUE(symbolizer::readable_name(doubling).starts_with("f(A<int, int>, A<A<int, int>,"));
  for (const int depth : {2000, 100'000}) {
    std::string nested = "_Z1f";
    for (int i = 0; i < depth; ++i) nested += "1AI";
    nested += 'i' + std::string(depth, 'E');
    EXPECT_LT(symbolizer::readable_name(nested).size(), symbolizer::kLongestName + 20);
  }
}

}  // namespace
}  // namespace callsift
