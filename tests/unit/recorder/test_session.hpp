// A session that records into a folder of its own, and its recording read back.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "formats/recording/reader.hpp"
#include "profiler/recorder/session.hpp"

namespace callsift {

inline constexpr std::uint64_t kMs = 1'000'000;

class SessionTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(files.recording()); }
  Profile read_back() const { return read_recording(files.recording(), SampleDetail::each); }

  RecordSettings settings{.switches = true};
  OutputFiles files{testing::TempDir() + "session_test.%p." + std::to_string(getpid()), false};
  Session session{settings, files, {.tick_ns = 4 * kMs, .period_ns = 4 * kMs}};
};

}  // namespace callsift
