#include "formats/recording/chunks.hpp"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <istream>

#include "formats/recording/fields.hpp"

namespace callsift {
namespace {

constexpr std::string_view kMagic = "\211CALLSIFT\r\n\032";
constexpr int kCompressionLevel = 3;
// Ties a reader's memory to the size of the file, whatever the file claims.
constexpr std::size_t kMaxExpansion = 32;

struct ChunkHeader {
  ChunkKind kind;
  std::uint32_t stored_size;
  std::uint32_t plain_size;
  std::uint32_t checksum;
};
static_assert(sizeof(ChunkHeader) == 16 && std::endian::native == std::endian::little);

template <typename Plain>
std::string bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Plain>
bool read_plain(std::istream& in, Plain& value) {
  return in.read(reinterpret_cast<char*>(&value), sizeof value).good();
}

std::uint32_t checksum_of(const ChunkHeader& header, std::string_view stored) {
  const uLong start =
      crc32_z(0, reinterpret_cast<const Bytef*>(&header), offsetof(ChunkHeader, checksum));
  return static_cast<std::uint32_t>(
      crc32_z(start, reinterpret_cast<const Bytef*>(stored.data()), stored.size()));
}

/// Grows with what arrives, so that a false size allocates nothing.
std::string read_up_to(std::istream& in, std::size_t size) {
  constexpr std::size_t kStep = std::size_t{1} << 16;
  std::string bytes;
  while (in && bytes.size() < size) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min(size, had + kStep));
    in.read(bytes.data() + had, static_cast<std::streamsize>(bytes.size() - had));
    bytes.resize(had + in.gcount());
  }
  return bytes;
}

std::string decompress(std::string_view stored, std::size_t plain_size) {
  if (plain_size > std::min(kMaxChunkBytes, stored.size() * kMaxExpansion)) {
    throw RecordingDamage("a chunk is larger than the format allows");
  }
  std::string plain(plain_size, '\0');
  const std::size_t frame_size = ZSTD_findFrameCompressedSize(stored.data(), stored.size());
  if (ZSTD_isError(frame_size) ||
      ZSTD_decompress(plain.data(), plain.size(), stored.data(), frame_size) != plain_size) {
    throw RecordingDamage("a chunk does not decompress");
  }
  return plain;
}

}  // namespace

std::string encode_recording_header() { return std::string(kMagic) + bytes_of(kRecordingVersion); }

std::string encode_chunk(ChunkKind kind, std::string_view entries) {
  std::string stored(ZSTD_compressBound(entries.size()), '\0');
  const std::size_t frame_size = ZSTD_compress(stored.data(), stored.size(), entries.data(),
                                               entries.size(), kCompressionLevel);
  if (ZSTD_isError(frame_size)) {
    throw std::runtime_error(fmt::format("cannot compress: {}", ZSTD_getErrorName(frame_size)));
  }
  stored.resize(frame_size);
  stored.resize(std::max(frame_size, entries.size() / kMaxExpansion + 1));
  ChunkHeader header{kind, static_cast<std::uint32_t>(stored.size()),
                     static_cast<std::uint32_t>(entries.size()), 0};
  header.checksum = checksum_of(header, stored);
  return bytes_of(header) + stored;
}

void read_recording_header(std::istream& in, std::string_view name) {
  const std::string magic = read_up_to(in, kMagic.size());
  std::uint32_t version = 0;
  if (magic != kMagic || !read_plain(in, version) || version == 0) {
    throw std::runtime_error(fmt::format(
        "'{}' is not a callsift recording{}. Give the .callsift file that `callsift record` wrote.",
        name, magic.empty() ? ": it is empty" : ""));
  }
  if (version > kRecordingVersion) {
    throw std::runtime_error(
        fmt::format("'{}' is a recording of a newer version (format {}; this callsift reads up to "
                    "{}). Upgrade callsift to read it.",
                    name, version, kRecordingVersion));
  }
}

std::optional<Chunk> read_chunk(std::istream& in) {
  while (in.peek() != std::istream::traits_type::eof()) {
    ChunkHeader header;
    if (!read_plain(in, header)) throw RecordingDamage("it is cut short");
    if (header.stored_size > ZSTD_compressBound(kMaxChunkBytes)) {
      throw RecordingDamage("a chunk is larger than the format allows");
    }
    const std::string stored = read_up_to(in, header.stored_size);
    if (stored.size() < header.stored_size) throw RecordingDamage("it is cut short");
    if (checksum_of(header, stored) != header.checksum) {
      throw RecordingDamage("a chunk fails its checksum");
    }
    if ((header.kind >= ChunkKind::modules && header.kind <= ChunkKind::region_passes) ||
        (header.kind >= ChunkKind::access_sites && header.kind <= ChunkKind::traffic)) {
      return Chunk{header.kind, decompress(stored, header.plain_size)};
    }
  }
  if (in.bad()) throw RecordingDamage("the system could not read the rest");
  return std::nullopt;
}

}  // namespace callsift
