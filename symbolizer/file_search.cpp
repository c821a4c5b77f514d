#include "symbolizer/file_search.hpp"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "symbolizer/elf/decompression.hpp"

namespace callsift::symbolizer {
namespace fs = std::filesystem;
namespace {

std::optional<ElfFile> open_if_usable(const fs::path& path) {
  try {
    return ElfFile::open(path);
  } catch (const UnusableFile&) {
    return std::nullopt;
  }
}

std::vector<fs::path> debug_folders(const Options& options) {
  std::vector<fs::path> folders(options.debug_folders.begin(), options.debug_folders.end());
  if (!options.system_debug_folder.empty()) folders.emplace_back(options.system_debug_folder);
  return folders;
}

bool is_build_id(const std::string& text) {
  return text.size() > 2 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::vector<fs::path> paths_by_build_id(const std::string& id, const Options& options) {
  std::vector<fs::path> paths;
  if (!is_build_id(id)) return paths;
  for (const fs::path& folder : debug_folders(options)) {
    paths.push_back(folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
  }
  return paths;
}

struct Debuginfod;

/// Loaded only on request: with libcurl and its TLS libraries it would slow every start.
template <typename Signature>
Signature* debuginfod_function(const char* name) {
  static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const function = library ? ::dlsym(library, name) : nullptr;
  if (!function) {
    throw std::runtime_error(
        "debuginfod needs elfutils' libdebuginfod.so.1 (on Debian, libdebuginfod1)");
  }
  return reinterpret_cast<Signature*>(function);
}

/// The symbolizer's one use of the network. Returns the path of the file in the client's cache, or
/// empty if no server has it. Throws std::runtime_error if no server can be asked.
std::string fetch_debug_file(const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (!servers || !*servers) {
    throw std::runtime_error(
        "debuginfod needs a server in DEBUGINFOD_URLS, such as https://debuginfod.debian.net");
  }
  // The client's first use sets up libcurl and creates its cache, neither safely in parallel.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);

  const auto begin = debuginfod_function<Debuginfod*()>("debuginfod_begin");
  const auto end = debuginfod_function<void(Debuginfod*)>("debuginfod_end");
  const auto find =
      debuginfod_function<int(Debuginfod*, const char*, int, char**)>("debuginfod_find_debuginfo");
  const std::unique_ptr<Debuginfod, void (*)(Debuginfod*)> client(begin(), end);
  if (!client) throw std::runtime_error("the debuginfod client does not start");

  char* path = nullptr;
  const int descriptor = find(client.get(), build_id.c_str(), 0, &path);  // 0: the ID is text
  if (descriptor < 0) return "";
  ::close(descriptor);
  const std::unique_ptr<char, void (*)(void*)> owner(path, std::free);
  return path;
}

std::optional<ElfFile> download(const std::string& id, const Options& options) {
  if (!options.debuginfod || !is_build_id(id)) return std::nullopt;
  std::optional<ElfFile> file = open_if_usable(fetch_debug_file(id));
  if (file && file->build_id() != id) file.reset();
  return file;
}

fs::path real_folder(const std::string& file) {
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  return (error ? fs::path(file) : real).parent_path();
}

bool is_the_binary(const ElfFile& file, const Binary& binary) {
  if (!binary.build_id.empty()) return file.build_id() == binary.build_id;
  return binary.file_size == 0 ||
         (file.bytes().size() == binary.file_size && file.modified_ns() == binary.modified_ns);
}

ElfFile open_binary(const Binary& binary, const Options& options) {
  if (!binary.image.empty()) {
    Buffer copy(binary.image.size());
    std::copy(binary.image.begin(), binary.image.end(), copy.data.get());
    return ElfFile::adopt(std::move(copy));
  }
  std::string problem;
  const auto attempt = [&](const auto& open) -> std::optional<ElfFile> {
    try {
      ElfFile file = open();
      if (is_the_binary(file, binary)) return file;
      problem = "has changed since the run";
    } catch (const UnusableFile& error) {
      problem = error.what();
    }
    return std::nullopt;
  };
  std::optional<ElfFile> file;
  if (binary.descriptor >= 0) {
    file = attempt([&] { return ElfFile::borrow(binary.descriptor, binary.path); });
  }
  if (!file) file = attempt([&] { return ElfFile::open(binary.path); });
  if (file) return std::move(*file);

  const fs::path path = binary.path;
  const bool provable = !binary.build_id.empty() || binary.file_size != 0;
  for (const fs::path folder : options.debug_folders) {
    for (const fs::path& copy : {folder / path.relative_path(), folder / path.filename()}) {
      file = open_if_usable(copy);
      if (provable && file && is_the_binary(*file, binary)) return std::move(*file);
    }
  }
  throw UnusableFile(problem);
}

void find_separate_file(const Binary& binary, const Options& options, ModuleFiles& files) {
  const std::string id = files.binary ? files.binary->build_id() : binary.build_id;
  GElf_Word checksum = 0;
  const char* link =
      files.binary ? dwelf_elf_gnu_debuglink(files.binary->handle(), &checksum) : nullptr;
  if (id.empty() && !link) return;

  std::vector<fs::path> paths = paths_by_build_id(id, options);
  const fs::path home = real_folder(binary.path);
  const std::string name = fs::path(binary.path).filename();
  const fs::path debug_name = link ? link : name + ".debug";
  paths.insert(paths.end(), {home / debug_name, home / ".debug" / debug_name});
  for (const fs::path& folder : debug_folders(options)) {
    const fs::path mirror = folder / home.relative_path();
    paths.insert(paths.end(),
                 {mirror / debug_name, folder / debug_name, mirror / name, folder / name});
  }

  for (const fs::path& path : paths) {
    std::optional<ElfFile> file = open_if_usable(path);
    if (!file || !(file->has_dwarf() || file->section(".symtab"))) continue;
    const Bytes bytes = file->bytes();
    if (id.empty() ? libdeflate_crc32(0, bytes.data(), bytes.size()) != checksum
                   : file->build_id() != id) {
      files.debug_problem = fmt::format("'{}' belongs to another build", path.string());
      continue;
    }
    files.separate = std::move(file);
    if (files.separate->has_dwarf()) break;
  }
  try {
    if (!files.with_dwarf()) {
      if (std::optional<ElfFile> file = download(id, options)) files.separate = std::move(file);
    }
  } catch (const std::runtime_error& error) {
    files.debug_problem = error.what();
  }
  if (files.with_dwarf()) files.debug_problem.clear();
}

}  // namespace

const ElfFile* ModuleFiles::with_dwarf() const {
  if (binary && binary->has_dwarf()) return &*binary;
  return separate && separate->has_dwarf() ? &*separate : nullptr;
}

std::array<const ElfFile*, 3> ModuleFiles::with_symbols() const {
  const auto pointer = [](const std::optional<ElfFile>& file) { return file ? &*file : nullptr; };
  return {pointer(separate), pointer(mini), pointer(binary)};
}

ModuleFiles find_module_files(const Binary& binary, const Options& options) {
  ModuleFiles files;
  try {
    files.binary = open_binary(binary, options);
  } catch (const UnusableFile& error) {
    files.file_problem = error.what();
  }
  if (!files.with_dwarf()) find_separate_file(binary, options, files);
  if (files.separate) {
    files.file_problem.clear();
  } else if (files.binary) {
    files.mini = unpack_mini_debug_info(*files.binary);
  }
  return files;
}

std::optional<ElfFile> find_supplement(const ElfFile& owner, const Options& options) {
  const Section* section = owner.section(".gnu_debugaltlink");
  if (!section) return std::nullopt;
  // The section holds a path, a zero byte and a build ID.
  const Bytes link = section->bytes;
  const std::size_t zero = std::find(link.begin(), link.end(), std::byte{0}) - link.begin();
  if (zero == link.size()) throw UnusableFile("has a corrupt link to its dwz file");
  const fs::path name(std::string(reinterpret_cast<const char*>(link.data()), zero));
  const std::string id = hexadecimal(link.data() + zero + 1, link.size() - zero - 1);

  std::vector<fs::path> paths = paths_by_build_id(id, options);
  paths.push_back(real_folder(owner.path()) / name);
  for (const fs::path& folder : debug_folders(options)) {
    paths.push_back(folder / name.filename());
    paths.push_back(folder / name.lexically_relative("/usr/lib/debug"));  // an unpacked package
  }
  for (const fs::path& path : paths) {
    std::optional<ElfFile> file = open_if_usable(path);
    if (file && file->build_id() == id) return file;
  }
  if (std::optional<ElfFile> file = download(id, options)) return file;
  throw UnusableFile(fmt::format("needs the dwz file '{}', which is missing", name.string()));
}

}  // namespace callsift::symbolizer
