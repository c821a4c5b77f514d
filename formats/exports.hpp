// The formats that a profile can be written in.
#pragma once

#include <array>
#include <ostream>
#include <span>

#include "formats/recording/reader.hpp"

namespace callsift {

struct ExportOptions {
  Metric metric = cpu_time();
  bool is_only_metric = false;  // otherwise a format that can hold several holds all
  bool gzip = false;
  bool process_frames = false;
  bool thread_frames = false;
};

struct ExportFormat {
  std::string_view word;
  std::array<std::string_view, 2> extensions;
  SampleDetail detail;
  void (*write)(const Profile&, const ExportOptions&, std::ostream&);
  bool is_binary = false;
};

std::span<const ExportFormat> export_formats();

}  // namespace callsift
