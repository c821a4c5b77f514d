#include "profiler/recorder/sink/kernel_frames.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "formats/recording/reader.hpp"
#include "profiler/binaries/naming.hpp"
#include "profiler/os/descriptor.hpp"

namespace callsift {
namespace {

using enum LocationKind;
using Texts = std::vector<std::string>;

constexpr std::uint64_t kBase = 0xffffffff9a200000;

std::string listing_at(std::uint64_t base) {
  return fmt::format(
      "{:x} T _stext\n{:x} T panic\n{:x} T vfs_read\n{:x} T _etext\n{:x} t ext4_read\t[ext4]\n",
      base, base + 0x100, base + 0x200, base + 0x300, base + 0x10000);
}

std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

struct Recorder {
  Descriptor listing{memfd_create("kallsyms", MFD_CLOEXEC)};
  Descriptor file{memfd_create("recording", MFD_CLOEXEC)};
  Journal journal{file.get()};
  KernelFrames frames{journal, path_of(listing)};

  explicit Recorder(const std::string& text) {
    EXPECT_EQ(write(listing.get(), text.data(), text.size()), std::ssize(text));
  }

  /// As if the recorder were killed now.
  Profile read_back() {
    journal.writer().flush();
    Profile profile = read_recording(path_of(file), SampleDetail::each);
    EXPECT_EQ(wording_of(name_profile(profile)), Texts{});
    return profile;
  }

  Texts locations() {
    const Profile profile = read_back();
    Texts texts;
    for (const Location& location : profile.locations) {
      const Function& function = profile.functions[location.frames.at(0).function];
      texts.push_back(fmt::format("{} {} {:x}", function.name,
                                  profile.modules.at(function.module).path, location.address));
    }
    return texts;
  }
};

TEST(KernelFrames, EveryBootGivesTheSameNamesAndOffsets) {
  for (const std::uint64_t base : {kBase, kBase + 0x4000000}) {
    Recorder recorder(listing_at(base));
    for (const std::uint64_t offset : {0x210, 0x10020, 0x210, 0x5000, 0x6000}) {
      recorder.frames.location(instruction, base + offset);
    }
    recorder.frames.checkpoint();
    EXPECT_EQ(recorder.locations(),
              (Texts{"vfs_read_[k] [kernel] 210", "ext4_read_[k] [kernel:ext4] 20",
                     "[unknown]_[k] [kernel] 0"}));
    for (const JitFunction& one : recorder.read_back().jit_functions) {
      EXPECT_LE(one.address, 0x200U);
    }
  }
}

TEST(KernelFrames, AReturnAddressBelongsToTheFunctionThatCalled) {
  Recorder recorder(listing_at(kBase));
  recorder.frames.location(return_address, kBase + 0x200);
  recorder.frames.location(instruction, kBase + 0x200);
  recorder.frames.checkpoint();
  EXPECT_EQ(recorder.locations(), (Texts{"panic_[k] [kernel] 200", "vfs_read_[k] [kernel] 200"}));
}

TEST(KernelFrames, EachCheckpointNamesOnlyWhatIsNew) {
  Recorder recorder(listing_at(kBase));
  for (const std::uint64_t offset : {0x210, 0x220, 0x210}) {
    recorder.frames.location(instruction, kBase + offset);
    recorder.frames.checkpoint();
  }
  recorder.frames.location(instruction, kBase + 0x230);
  const Profile profile = recorder.read_back();
  EXPECT_EQ(profile.jit_functions.size(), 2U);
  EXPECT_EQ(profile.locations[0].frames, profile.locations[1].frames);
  EXPECT_EQ(recorder.locations().back(), "[unknown]_[k] [kernel] 230");
}

TEST(KernelFrames, HiddenAddressesGetANote) {
  Recorder recorder("0000000000000000 T vfs_read\n");
  EXPECT_TRUE(recorder.read_back().notes.empty());
  recorder.frames.location(instruction, kBase);
  EXPECT_EQ(recorder.locations(), Texts{"[unknown]_[k] [kernel] 0"});
  EXPECT_EQ(recorder.read_back().notes.at(0).kind, "kernel_names_hidden");
}

}  // namespace
}  // namespace callsift
