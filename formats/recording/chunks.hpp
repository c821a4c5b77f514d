// The outer layer of a recording: its header, and compressed, checksummed chunks.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace callsift {

inline constexpr std::uint32_t kRecordingVersion = 1;
inline constexpr std::size_t kMaxChunkBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxTableEntries = std::size_t{1} << 28;
inline constexpr std::size_t kMaxFramesInLocation = 1024;

/// The numbers are part of the format. A kind refers only to itself and to lower ones, except
/// that a sample names its region path.
enum class ChunkKind : std::uint32_t {
  modules = 1,
  processes = 2,
  mappings = 3,
  threads = 4,
  locations = 5,
  stacks = 6,
  wait_objects = 7,
  samples = 8,
  scales = 9,
  notes = 10,
  files = 11,
  functions = 12,
  frames = 13,
  symbols = 14,
  names_end = 15,
  run = 16,
  region_paths = 17,
  region_passes = 18,
  access_sites = 20,
  registers = 21,
  memory_areas = 22,
  data_names = 23,
  jit_functions = 24,
  titles = 25,
  links = 26,
  turns = 27,
  event_loops = 28,
  traffic = 29,
};

struct Chunk {
  ChunkKind kind = ChunkKind::modules;
  std::string entries;
};

std::string encode_recording_header();
std::string encode_chunk(ChunkKind kind, std::string_view entries);

/// Throws std::runtime_error, calling the file `name`, unless a recording that we can read begins.
void read_recording_header(std::istream& in, std::string_view name);

/// The next chunk of a kind that we know, or nothing at the end. Throws RecordingDamage.
std::optional<Chunk> read_chunk(std::istream& in);

}  // namespace callsift
