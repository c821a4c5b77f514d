#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <random>

#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/recorder/sources/agent/ring_reader.hpp"

namespace callsift {
namespace {

using protocol::CpuSample;
using protocol::RecordType;
using unwinder::Frame;

class RingTest : public testing::Test {
 protected:
  // Every frame of a sample holds the sample's time.
  bool write(std::uint64_t time, std::uint16_t frames) {
    const auto size = static_cast<std::uint32_t>(sizeof(CpuSample) + frames * sizeof(Frame));
    std::byte* place = agent::reserve(*slot_, RecordType::cpu_sample, size);
    if (place == nullptr) return false;
    const CpuSample sample{{RecordType::cpu_sample, size}, time, 1, 0, {.added = frames}};
    std::memcpy(place, &sample, sizeof sample);
    std::fill_n(reinterpret_cast<std::uint64_t*>(place + sizeof sample), frames, time);
    agent::commit(*slot_, size);
    return true;
  }

  std::unique_ptr<protocol::Slot> slot_ = std::make_unique<protocol::Slot>();
  std::mt19937_64 random_{1};
};

TEST_F(RingTest, WhatIsAcceptedArrivesWholeAndInOrderHoweverLateTheReader) {
  RingReader reader(*slot_);
  std::deque<std::pair<std::uint64_t, std::size_t>> expected;
  int refused = 0;
  for (std::uint64_t time = 1; time < 200'000; ++time) {
    const auto frames = static_cast<std::uint16_t>(random_() % (random_() % 50 == 0 ? 32'768 : 40));
    if (write(time, frames)) {
      expected.emplace_back(time, frames);
    } else {
      ++refused;
    }
    if (random_() % 100 != 0) continue;
    reader.drain([&](const RingRecord& record, std::span<const Frame> added) {
      ASSERT_FALSE(expected.empty());
      ASSERT_EQ(std::pair(std::get<CpuSample>(record).time_ns, added.size()), expected.front());
      if (!added.empty()) {
        ASSERT_EQ(added.back().word(), expected.front().first);
      }
      expected.pop_front();
    });
    ASSERT_TRUE(expected.empty());
  }
  EXPECT_GT(refused, 0);
}

TEST_F(RingTest, ABurstFindsTheWholeRingWheneverItBegins) {
  RingReader reader(*slot_);
  constexpr std::uint16_t kFrames = 500;
  for (int calm = 0; calm < 300; ++calm) {
    for (int count = 0; count < calm; ++count) {
      ASSERT_TRUE(write(1, kFrames));
      reader.drain([](const RingRecord&, std::span<const Frame>) {});
    }
    std::size_t taken = 0;
    while (write(1, kFrames)) ++taken;
    ASSERT_GT(taken * kFrames * sizeof(Frame), protocol::kRingSize / 100 * 95) << calm;
    reader.drain([&](const RingRecord&, std::span<const Frame>) { --taken; });
    ASSERT_EQ(taken, 0);
  }
}

TEST_F(RingTest, AReaderThatKeepsUpLeavesMostOfTheRingUntouched) {
  RingReader reader(*slot_);
  for (int count = 0; count < 10'000; ++count) {
    ASSERT_TRUE(write(1, 20));
    if (count % 5 == 0) reader.drain([](const RingRecord&, std::span<const Frame>) {});
  }
  EXPECT_TRUE(std::ranges::all_of(std::span(slot_->ring).subspan(protocol::kRingSize / 4),
                                  [](std::byte byte) { return byte == std::byte{}; }));
}

TEST_F(RingTest, AFullRingStillTakesBriefThreadsAndTheLastRecord) {
  while (write(1, 0)) {
  }
  for (int thread = 0; thread < 50; ++thread) {
    ASSERT_TRUE(agent::write_record(*slot_, RecordType::thread_end, protocol::ThreadRecord{}));
    ASSERT_TRUE(agent::write_record(*slot_, RecordType::thread_start, protocol::ThreadRecord{}));
  }
  while (agent::write_record(*slot_, RecordType::thread_start, protocol::ThreadRecord{})) {
  }
  EXPECT_TRUE(agent::write_record(*slot_, RecordType::thread_end, protocol::ThreadRecord{}));
}

TEST_F(RingTest, OverwrittenRingsNeverYieldAStackThatCannotBe) {
  int damaged = 0;
  for (int round = 0; round < 20'000; ++round) {
    slot_->written = slot_->consumed = 0;
    for (int count = 0; count < 8; ++count) write(round, static_cast<std::uint16_t>(random_() % 4));
    slot_->ring[random_() % slot_->written] = static_cast<std::byte>(random_());
    if (round % 16 == 0) slot_->written = random_() >> (random_() % 64);
    RingReader reader(*slot_);
    std::size_t depth = 0;
    reader.drain([&](const RingRecord& record, std::span<const Frame> added) {
      const auto* sample = std::get_if<CpuSample>(&record);
      if (sample == nullptr) return;
      ASSERT_LE(sample->stack.kept, depth);
      ASSERT_LE(sample->stack.stop, static_cast<int>(unwinder::Stop::busy));
      depth = sample->stack.kept + added.size();
    });
    damaged += reader.is_damaged() ? 1 : 0;
  }
  EXPECT_GT(damaged, 1000);
}

}  // namespace
}  // namespace callsift
