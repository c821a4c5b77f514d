// Compresses bytes into a gzip file as they come, and unpacks such a file.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <iosfwd>
#include <string>
#include <string_view>

namespace callsift {

class GzipStream {
 public:
  explicit GzipStream(std::ostream& out);
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream();

  void write(std::string_view bytes) { compress(bytes, Z_NO_FLUSH); }
  /// Without this the file has no end, so a failure never leaves one that looks whole.
  void finish() { compress({}, Z_FINISH); }

 private:
  void compress(std::string_view bytes, int flush);

  std::ostream& out_;
  z_stream stream_{};
};

/// The text in all of a file's members, or up to just past its first null byte. Throws
/// std::runtime_error, with words that follow the file's name, if it is damaged or over 1 GiB.
std::string gunzip_text(std::string_view packed);

}  // namespace callsift
