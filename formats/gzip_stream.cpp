#include "formats/gzip_stream.hpp"

#include <array>
#include <memory>
#include <new>
#include <ostream>
#include <stdexcept>

namespace callsift {
namespace {
constexpr int kGzipHeader = 16;
}

GzipStream::GzipStream(std::ostream& out) : out_(out) {
  constexpr int kMemoryLevel = 8;
  if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kGzipHeader,
                   kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

GzipStream::~GzipStream() { deflateEnd(&stream_); }

void GzipStream::compress(std::string_view bytes, int flush) {
  stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_.avail_in = static_cast<uInt>(bytes.size());
  std::array<char, 16384> buffer;
  do {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = buffer.size();
    deflate(&stream_, flush);
    out_.write(buffer.data(), static_cast<std::streamsize>(buffer.size() - stream_.avail_out));
  } while (stream_.avail_out == 0);
}

std::string gunzip_text(std::string_view packed) {
  // A small file can hold a thousand times its size.
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  constexpr const char* kTooLarge = "holds over 1 GiB of text. Unpack it with gunzip first";
  if (packed.size() > kMostBytes) throw std::runtime_error(kTooLarge);
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string text;
  for (std::array<char, 16384> buffer;;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      throw std::runtime_error("is a gzip file that is damaged or cut short. Copy it again");
    }
    const std::string_view piece(buffer.data(), buffer.size() - stream.avail_out);
    if (text.size() + piece.size() > kMostBytes) throw std::runtime_error(kTooLarge);
    text += piece;
    if (piece.find('\0') != piece.npos) return text;
    if (result != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return text;
    inflateReset(&stream);
  }
}

}  // namespace callsift
