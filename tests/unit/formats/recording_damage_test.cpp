// A damaged recording gives what can be read, and says so.
#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "formats/callgrind/writer.hpp"
#include "formats/folded/writer.hpp"
#include "formats/recording/chunks.hpp"
#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"
#include "tests/unit/formats/memory_recording.hpp"
#include "tests/unit/formats/version1_profile.hpp"

namespace callsift {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::size_t header_size() { return encode_recording_header().size(); }
std::string whole_file() { return MemoryRecording(version1_profile()).bytes(); }

std::string last_note(const std::string& bytes) {
  const Profile profile = read_bytes(bytes);
  return profile.notes.empty() ? "" : wording_of(profile.notes.back());
}

std::vector<Chunk> chunks_of(const std::string& bytes) {
  std::istringstream in(bytes.substr(header_size()));
  std::vector<Chunk> chunks;
  while (const auto chunk = read_chunk(in)) chunks.push_back(*chunk);
  return chunks;
}

TEST(DamagedRecording, OtherFilesAreCalledNotARecording) {
  for (const std::string& bytes : {std::string(), std::string("# callgrind format\nversion: 1\n"),
                                   whole_file().substr(0, header_size() - 1)}) {
    EXPECT_THAT([&] { read_bytes(bytes); },
                ThrowsMessage<std::runtime_error>(HasSubstr("not a callsift recording")));
  }
}

TEST(DamagedRecording, ANewerVersionIsCalledThat) {
  std::string bytes = whole_file();
  ++bytes[header_size() - sizeof kRecordingVersion];
  EXPECT_THAT([&] { read_bytes(bytes); },
              ThrowsMessage<std::runtime_error>(HasSubstr("newer version")));
}

TEST(DamagedRecording, CutAtAnyLengthItReadsUpToItsLastWholeChunk) {
  const std::string bytes = whole_file();
  std::string whole_chunks = encode_recording_header();
  for (const Chunk& chunk : chunks_of(bytes)) {
    Profile expected = read_bytes(whole_chunks);
    EXPECT_FALSE(expected.run.finished);
    expected.notes.push_back(make_note("damaged", "", "it is cut short"));
    const std::size_t start = whole_chunks.size();
    whole_chunks += encode_chunk(chunk.kind, chunk.entries);
    for (std::size_t size = start + 1; size < whole_chunks.size(); ++size) {
      ASSERT_EQ(read_bytes(bytes.substr(0, size)), expected) << "cut at " << size;
    }
  }
  EXPECT_EQ(whole_chunks, bytes);
}

TEST(DamagedRecording, AnyFlippedBitIsNoticed) {
  const std::string bytes = whole_file();
  for (std::size_t bit = header_size() * 8; bit < bytes.size() * 8; ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    ASSERT_THAT(last_note(damaged), HasSubstr("Only the first part")) << "bit " << bit;
  }
}

TEST(DamagedRecording, EveryIndexOnePastItsTableIsRefused) {
  const std::vector<std::function<void(Profile&)>> damages = {
      [](Profile& p) { p.mappings[0].process = 2; },
      [](Profile& p) { p.mappings[0].module = 3; },
      [](Profile& p) { p.threads[0].process = 2; },
      [](Profile& p) { p.locations[0].module = 3; },
      [](Profile& p) { p.locations[0].frames[0].function = 6; },
      [](Profile& p) { p.locations[0].frames[0].file = 3; },
      [](Profile& p) { p.stacks[1].caller = 2; },
      [](Profile& p) { p.stacks[1].location = 7; },
      [](Profile& p) { p.wait_objects[0].process = 2; },
      [](Profile& p) { p.wait_objects[0].module = 3; },
      [](Profile& p) { p.functions[0].module = 3; },
      [](Profile& p) { p.functions[0].file = 3; },
      [](Profile& p) { p.samples[0].thread = 3; },
      [](Profile& p) { p.samples[0].stack = 10; },
      [](Profile& p) { p.samples[0].object = 1; }};
  for (std::size_t which = 0; which < damages.size(); ++which) {
    Profile profile = version1_profile();
    damages[which](profile);
    EXPECT_THAT(last_note(MemoryRecording(profile).bytes()), HasSubstr("does not exist")) << which;
  }
}

TEST(DamagedRecording, AChunkBeyondTheLimitIsNotUnpacked) {
  const std::string huge = encode_chunk(ChunkKind::notes, std::string(kMaxChunkBytes + 1, '\0'));
  EXPECT_THAT(last_note(whole_file() + huge), HasSubstr("larger than the format allows"));
}

TEST(DamagedRecording, AScaleThatIsNoNumberIsRefused) {
  MemoryRecording recording(version1_profile());
  recording.writer.scale(0, State::running, std::numeric_limits<double>::quiet_NaN());
  EXPECT_THAT(last_note(recording.bytes()), HasSubstr("scale factor"));
}

TEST(DamagedRecording, RandomEntriesBehindGoodChecksumsAreRefusedOrExport) {
  const std::vector<Chunk> chunks = chunks_of(whole_file());
  int exported = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::vector<Chunk> damaged = chunks;
    std::string& entries = damaged[random() % damaged.size()].entries;
    entries[random() % entries.size()] = static_cast<char>(random() >> (24 + random() % 8));
    std::string bytes = encode_recording_header();
    for (const Chunk& chunk : damaged) bytes += encode_chunk(chunk.kind, chunk.entries);
    const Profile profile = read_bytes(bytes, SampleDetail::merged);
    if (!is_named(profile)) continue;
    std::ostringstream out;
    write_callgrind(profile, out);
    write_folded(profile, {.metric = wall_time(), .process_frames = true, .thread_frames = true},
                 out);
    ++exported;
  }
  EXPECT_GT(exported, 500);
  EXPECT_LT(exported, 2000);
}

}  // namespace
}  // namespace callsift
