// A libFuzzer target: any bytes either are refused, or read as a profile that every export takes,
// and the analyses that follow its times.
#include <algorithm>
#include <random>
#include <sstream>

#include "formats/callgrind/writer.hpp"
#include "formats/folded/writer.hpp"
#include "formats/recording/chunks.hpp"
#include "formats/recording/reader.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/findings.hpp"
#include "profiler/analysis/path/critical_path.hpp"
#include "profiler/analysis/path/story.hpp"
#include "profiler/analysis/waits/io_costs.hpp"
#include "profiler/analysis/waits/stalls.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace callsift {
namespace {

std::istringstream stream_of(const std::uint8_t* data, std::size_t size) {
  return std::istringstream(std::string(reinterpret_cast<const char*>(data), size));
}

std::vector<Chunk> good_chunks(std::istringstream in) {
  std::vector<Chunk> chunks;
  try {
    read_recording_header(in, "input");
    while (const auto chunk = read_chunk(in)) chunks.push_back(*chunk);
  } catch (const std::runtime_error&) {
    return chunks;
  }
  return chunks;
}

void mutate(std::vector<Chunk>& chunks, std::minstd_rand& random) {
  Chunk& chunk = chunks[random() % chunks.size()];
  if (random() % 8 == 0) {
    const Chunk copy{random() % 2 == 0 ? chunk.kind : ChunkKind(random() % 30), chunk.entries};
    chunks.insert(chunks.begin() + static_cast<std::ptrdiff_t>(random() % chunks.size()), copy);
    return;
  }
  std::string& entries = chunk.entries;
  const std::size_t size = entries.size();
  entries.resize(size + 16);
  entries.resize(
      LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(entries.data()), size, entries.size()));
}

}  // namespace

/// Blind changes would nearly all die at a checksum, so most are made inside a chunk.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<Chunk> chunks = good_chunks(stream_of(data, size));
  if (chunks.empty() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  mutate(chunks, random);
  std::string bytes = encode_recording_header();
  for (const Chunk& chunk : chunks) bytes += encode_chunk(chunk.kind, chunk.entries);
  const std::size_t kept = std::min(bytes.size(), max_size);
  std::copy_n(bytes.begin(), kept, data);
  return kept;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream in = stream_of(data, size);
  Profile profile;
  try {
    profile = read_recording(in, "input", size % 2 ? SampleDetail::each : SampleDetail::merged);
  } catch (const std::runtime_error&) {
    return 0;
  }
  if (is_named(profile)) {
    profile = with_critical_path(std::move(profile));
    findings_of(profile, true);
    if (profile.history.has_path) story_of(profile, true);
    stalls_of(profile, 3, false);
    io_costs(profile, 4);
    std::ostringstream out;
    write_callgrind(profile, out);
    write_folded(profile, {.metric = wall_time(), .process_frames = true, .thread_frames = true},
                 out);
  }
  return 0;
}

}  // namespace callsift
