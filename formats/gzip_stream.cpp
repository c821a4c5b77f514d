#include "formats/gzip_stream.hpp"

#include <array>
#include <new>
#include <ostream>

namespace callsift {

GzipStream::GzipStream(std::ostream& out) : out_(out) {
  constexpr int kGzipHeader = 16;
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

}  // namespace callsift
