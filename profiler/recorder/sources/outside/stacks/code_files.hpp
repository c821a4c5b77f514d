// Code and unwind tables, read from the files that processes have mapped. That needs no right to
// their memory, and works after they have ended.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/process/rule_index.hpp"
#include "profiler/recorder/sink/mapped_files.hpp"
#include "profiler/recorder/x86_64/processor.hpp"
#include "unwinder/rule_cache.hpp"
#include "unwinder/target.hpp"

namespace callsift {

class CodeFile {
 public:
  explicit CodeFile(MappedFile& file);

  MappedFile& file() const { return file_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }

  /// At an ELF address, in the segments that the process can change, or else in the others.
  bool read(std::uint64_t address, std::uint64_t& word, bool is_writable = false);

 private:
  // With a word of the next, so that any word lies within one.
  using Page = std::array<std::byte, kPageSize + 8>;

  bool read_bytes(void* out, std::size_t size, std::uint64_t offset) const;

  MappedFile& file_;
  std::vector<Elf64_Phdr> segments_;
  std::unordered_map<std::uint64_t, Page> pages_;
};

/// A file at one address. A forked child has its parent's, and so the rules that have been decoded.
struct LoadedCode {
  CodeFile& file;
  std::uint64_t bias = 0;
  std::uint64_t begin = 0;  // of all its segments
  std::uint64_t end = 0;
  unwinder::CodeModule code;
  std::optional<RuleIndex> rules;  // once it is first walked

  const unwinder::CodeModule& for_walk();
  bool read(std::uint64_t address, std::uint64_t& word) const;
};

class CodeFiles {
 public:
  explicit CodeFiles(MappedFiles& files) : files_(files) {}

  /// Null if too many are in use.
  std::shared_ptr<LoadedCode> load(const FileView& view, const MapsLine& line);

  unwinder::RuleCache& rules() { return *rules_; }

 private:
  std::optional<unwinder::ModuleIndex> free_index();

  MappedFiles& files_;
  std::map<const MappedFile*, CodeFile> code_files_;
  std::vector<std::weak_ptr<LoadedCode>> by_index_;
  std::vector<bool> is_reusable_;  // as of when the rules were last forgotten
  std::size_t next_index_ = 0;
  std::unique_ptr<unwinder::RuleCache> rules_ = std::make_unique<unwinder::RuleCache>();
};

}  // namespace callsift
