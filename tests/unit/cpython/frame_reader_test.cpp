#include "cpython/frame_reader.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "cpython/text.hpp"

namespace callsift::cpython {
namespace {

/// A thread of 3.13 whose frames all run one code object, but for that of the evaluation.
class SketchedThread {
 public:
  static constexpr std::uint64_t kThread = 8, kType = 400, kCode = 512;
  static constexpr std::uint64_t frame(unsigned index) { return 1024 + 128 * index; }

  explicit SketchedThread(unsigned depth) : bytes_(frame(depth)) {
    set(kThread + at.thread.current, frame(0));
    set(kType + kTypeNameOffset, kType);
    std::memcpy(&bytes_[kType], "code", 5);
    set(kCode + kTypeOffset, kType);
    set(kCode + kSizeOffset, 50);
    for (unsigned index = 0; index < depth; ++index) {
      set(frame(index) + at.frame.previous, index + 1 < depth ? frame(index + 1) : 0);
      set(frame(index) + at.frame.code, kCode);
      set(frame(index) + at.frame.instruction, kCode + at.code.instructions + 10);
    }
    set(frame(depth - 1) + at.frame.owner, 3);
  }

  const std::byte* view(std::uint64_t address, std::size_t size) {
    return address != 0 && address < bytes_.size() && size <= bytes_.size() - address
               ? &bytes_[address]
               : nullptr;
  }
  void doubt(bool) {}
  void set(std::uint64_t address, std::uint64_t word) { std::memcpy(&bytes_[address], &word, 8); }

  Reading read() {
    std::uint64_t code_type = 0;
    std::array<Frame, 64> frames{};
    return FrameReader(*this, at, code_type, frames).read(kThread);
  }

  const Layout& at = *layout_of(13);

 private:
  std::vector<std::byte> bytes_;
};

TEST(FrameReader, SaysWhenAStackIsTooDeep) {
  EXPECT_EQ(SketchedThread(20).read().depth, 20U);
  EXPECT_FALSE(SketchedThread(20).read().is_cut);
  EXPECT_TRUE(SketchedThread(100).read().is_cut);
}

TEST(FrameReader, AChainThatComesRoundGivesNoFrames) {
  SketchedThread thread(5);
  thread.set(thread.frame(4) + thread.at.frame.previous, thread.frame(2));
  EXPECT_EQ(thread.read().depth, 0U);
}

TEST(FrameReader, AChainThatLeadsNowhereGivesNoFrames) {
  SketchedThread thread(5);
  thread.set(thread.frame(4) + thread.at.frame.previous, 1 << 20);
  EXPECT_EQ(thread.read().depth, 0U);
}

TEST(FrameReader, AChainThatEndsInAFunctionGivesNoFrames) {
  SketchedThread thread(5);
  thread.set(thread.frame(1) + thread.at.frame.previous, 0);
  EXPECT_EQ(thread.read().depth, 0U);
}

TEST(FrameReader, OnlyTheInnermostFrameMayBeHalfWritten) {
  SketchedThread thread(5);
  thread.set(thread.frame(0) + thread.at.frame.instruction, 8);
  EXPECT_EQ(thread.read().depth, 4U);
  thread.set(thread.frame(2) + thread.at.frame.code, thread.kType);
  EXPECT_EQ(thread.read().depth, 0U);
}

TEST(Text, APathThatWasNotUtf8GetsItsBytesBack) {
  EXPECT_EQ(to_utf8(std::string_view("a\0\xe9\xdc\x00\xd8", 6), 2), "a\xe9\xef\xbf\xbd");
}

}  // namespace
}  // namespace callsift::cpython
