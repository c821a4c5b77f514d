// The rules that a file's code gives when its unwind data is hidden.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "profiler/recorder/rules/x86_64/rules_from_code.hpp"

struct InferredFile {
  /// Without symbols, it is as if it were linked statically and stripped.
  InferredFile(const std::string& path, bool has_symbols) {
    files.binary = callsift::symbolizer::ElfFile::open(path);
    for (const GElf_Phdr& segment : files.binary->segments()) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      if (range.end == 0) range.begin = segment.p_vaddr;
      range.end = segment.p_vaddr + segment.p_filesz;
    }
    landmarks = callsift::inference::find_landmarks(files);
    if (!has_symbols) landmarks.entries.clear();
    forget();
  }

  callsift::inference::Code::Reader reader() const {
    return [this](std::uint64_t address, std::uint64_t& word) {
      const auto bytes = files.binary->bytes_at(address);
      if (bytes.empty()) return false;
      word = 0;
      std::memcpy(&word, bytes.data(), std::min(sizeof word, bytes.size()));
      return true;
    };
  }

  void forget() {
    rules = std::make_unique<callsift::inference::RulesFromCode>(reader(), range, landmarks);
  }

  callsift::symbolizer::ModuleFiles files;
  callsift::unwinder::CodeRange range;

  callsift::inference::Landmarks landmarks;
  std::unique_ptr<callsift::inference::RulesFromCode> rules;
};
