#include "profiler/protocol/entry.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "profiler/protocol/x86_64/abi.hpp"

namespace callsift::protocol {
namespace {

// By `syscall`, since `open`, `pread` and `close` are cancellation points and `exec` is not.
class ProgramFile {
 public:
  explicit ProgramFile(const char* path)
      : descriptor_(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  ProgramFile(const ProgramFile&) = delete;
  ProgramFile& operator=(const ProgramFile&) = delete;
  ~ProgramFile() {
    if (descriptor_ >= 0) syscall(SYS_close, descriptor_);
  }

  /// What the file does not cover stays zero, and so does the last byte.
  template <class Value>
  Value read(std::uint64_t offset) const {
    struct {
      Value value;
    } result{};
    syscall(SYS_pread64, descriptor_, &result, sizeof result - 1, offset);
    return result.value;
  }

 private:
  long descriptor_;
};

// By `syscall`, since glibc has a function named `stat` only from 2.33.
bool is_executable_file(const char* path, struct stat& status) {
  return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
         access(path, X_OK) == 0;
}

using Line = std::array<char, 256>;

std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::size_t length = std::min(text.find_first_of(separators), text.size());
  const std::string_view taken(text.data(), length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return taken;
}

Elf64_Phdr segment_at(const ProgramFile& file, const Elf64_Ehdr& header, unsigned index) {
  return file.read<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr));
}

bool has_go_note(const ProgramFile& file, const Elf64_Ehdr& header) {
  constexpr std::string_view kTypeAndOwner("\4\0\0\0Go\0\0", 8);
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    const Elf64_Phdr segment = segment_at(file, header, index);
    if (segment.p_type != PT_NOTE) continue;
    const auto notes = file.read<Line>(segment.p_offset);
    if (std::search(notes.begin(), notes.end(), kTypeAndOwner.begin(), kTypeAndOwner.end()) !=
        notes.end()) {
      return true;
    }
  }
  return false;
}

// Go without cgo replaces our handlers and our thread-local storage. It needs no library, unless a
// C linker has made it, and then it names far fewer symbols than cgo would.
bool uses_libc(const ProgramFile& file, const Elf64_Ehdr& header, const Elf64_Phdr& dynamic) {
  constexpr std::uint64_t kLargest = 16 << 10, kNamesOfStartUp = 256;
  bool needs_library = false;
  std::uint64_t names = 0;
  for (std::uint64_t at = 0;
       at < std::min(dynamic.p_filesz, kLargest) && (!needs_library || names == 0);
       at += sizeof(Elf64_Dyn)) {
    const auto entry = file.read<Elf64_Dyn>(dynamic.p_offset + at);
    needs_library = needs_library || entry.d_tag == DT_NEEDED;
    if (entry.d_tag == DT_STRSZ) names = entry.d_un.d_val;
  }
  return needs_library && (names > kNamesOfStartUp || !has_go_note(file, header));
}

Obstacle obstacle_in_elf(const ProgramFile& file, const Elf64_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kElfMachine) {
    return Obstacle::other_architecture;
  }
  Elf64_Phdr interpreter{};
  Elf64_Phdr dynamic{};
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    const Elf64_Phdr segment = segment_at(file, header, index);
    if (segment.p_type == PT_INTERP) interpreter = segment;
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
    if (interpreter.p_type != PT_NULL && dynamic.p_type != PT_NULL) break;
  }
  if (interpreter.p_type == PT_NULL) return Obstacle::static_link;
  const auto loader = file.read<Line>(interpreter.p_offset);
  if (std::strstr(loader.data(), "ld-musl") != nullptr) return Obstacle::other_libc;
  return uses_libc(file, header, dynamic) ? Obstacle::none : Obstacle::no_libc;
}

Obstacle find_obstacle(const char* program, int scripts_left) {
  struct stat status {};
  if (!is_executable_file(program, status)) return Obstacle::none;
  Line line{};
  {
    const ProgramFile file(program);
    line = file.read<Line>(0);
    if (line[0] != '#' || line[1] != '!') {
      if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid())) {
        return Obstacle::raised_privileges;
      }
      if (std::memcmp(line.data(), ELFMAG, SELFMAG) != 0) return Obstacle::none;
      // The loader has no loader of its own, but honours LD_PRELOAD when it is run by hand.
      if (std::strstr(program, kLoaderName) != nullptr) return Obstacle::none;
      return obstacle_in_elf(file, file.read<Elf64_Ehdr>(0));
    }
  }
  char* interpreter = line.data() + 2 + std::strspn(line.data() + 2, " \t");
  interpreter[std::strcspn(interpreter, " \t\n")] = '\0';
  return scripts_left > 0 ? find_obstacle(interpreter, scripts_left - 1) : Obstacle::none;
}

}  // namespace

Obstacle find_obstacle(const char* program) { return find_obstacle(program, 4); }

const char* find_on_path(const char* name, PathBuffer& buffer) {
  if (std::strchr(name, '/') != nullptr) return name;
  const char* path = std::getenv("PATH");
  const std::size_t name_size = std::strlen(name) + 1;
  for (std::string_view folders = path != nullptr ? path : "/bin:/usr/bin"; !folders.empty();) {
    const std::string_view folder = take_until(folders, ":");
    if (folder.size() + 1 + name_size > buffer.size()) continue;
    char* out = std::copy(folder.begin(), folder.end(), buffer.data());
    if (!folder.empty()) *out++ = '/';
    std::memcpy(out, name, name_size);
    struct stat status {};
    if (is_executable_file(buffer.data(), status)) return buffer.data();
  }
  return nullptr;
}

std::string_view take_preload_entry(std::string_view& list) { return take_until(list, " :"); }

}  // namespace callsift::protocol
