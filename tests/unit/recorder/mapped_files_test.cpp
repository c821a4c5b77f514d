// The files that real child processes have mapped, wherever they lie and whatever became of them.
#include "profiler/recorder/sink/mapped_files.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>

#include "profiler/os/live_thread.hpp"
#include "profiler/recorder/sink/files/root.hpp"
#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/elf/symbol_table.hpp"

namespace callsift {
namespace {

namespace fs = std::filesystem;
using symbolizer::ElfFile;

fs::path built(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / ("libmapped_" + name + ".so");
}

std::string build_id_of(const std::string& name) { return ElfFile::open(built(name)).build_id(); }

std::uint64_t address_of(const std::string& name) {
  const ElfFile file = ElfFile::open(built(name));
  const symbolizer::SymbolTable symbols(std::array{&file}, symbolizer::SymbolTable::Kind::code);
  for (const auto& entry : symbols.entries()) {
    if (entry.value.name == name + "_function") return entry.begin;
  }
  return 0;
}

symbolizer::Function function_in(const MappedFile& file, const std::string& name,
                                 const symbolizer::Options& options = {}) {
  const Module& module = file.module;
  return symbolizer::symbolize({module.path,
                                module.build_id,
                                module.file_size,
                                module.modified_ns,
                                {},
                                file.descriptor.get()},
                               std::array{address_of(name)}, {}, options)
      .functions.front();
}

bool load(const fs::path& path) { return dlopen(path.c_str(), RTLD_NOW) != nullptr; }

bool leave_our_mounts() {
  const std::string user = fmt::format("0 {} 1", getuid());
  const std::string group = fmt::format("0 {} 1", getgid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
  std::ofstream("/proc/self/uid_map") << user;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/gid_map") << group;
  return true;
}

bool cover(const fs::path& folder) { return mount("none", folder.c_str(), "tmpfs", 0, "") == 0; }

/// Does its part, and then waits to be killed.
class Child {
 public:
  explicit Child(const std::function<bool()>& prepare) : pid_(fork()) {
    if (pid_ == 0) {
      if (!prepare() || raise(SIGSTOP) != 0) _exit(1);
      for (;;) pause();
    }
    siginfo_t change{};
    waitid(P_PID, pid_, &change, WSTOPPED | WEXITED | WNOWAIT);
    is_ready_ = change.si_code == CLD_STOPPED;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(); }

  void end() {
    if (!std::exchange(has_ended_, true) && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }
  pid_t pid() const { return pid_; }
  bool is_ready() const { return is_ready_; }
  MapsLine code_of(std::string_view name) const {
    for (const MapsLine& line : read_maps(live_thread(pid_).value_or(Task{}))) {
      if (line.is_code && line.path.find(name) != line.path.npos) return line;
    }
    ADD_FAILURE() << name << " is not mapped";
    return {};
  }

 private:
  pid_t pid_;
  bool is_ready_ = false;
  bool has_ended_ = false;
};

/// As for a user who is not root, /proc/PID/map_files is closed.
class MappedFilesTest : public testing::Test {
 protected:
  MappedFilesTest() {
    fs::create_directories(folder);
    syscall(SYS_capget, &header_, capabilities_.data());
    auto fewer = capabilities_;
    fewer[0].effective &= ~(1U << CAP_SYS_ADMIN);
    fewer[1].effective = 0;
    syscall(SYS_capset, &header_, fewer.data());
  }
  ~MappedFilesTest() override {
    regain_capabilities();
    fs::remove_all(folder);
  }

  void regain_capabilities() { syscall(SYS_capset, &header_, capabilities_.data()); }
  bool install(const std::string& name) const {
    fs::remove(library);
    return fs::copy_file(built(name), library);
  }
  MappedFile& find_in(const Child& child) {
    return files.find(FileView(child.pid()), child.code_of("libsome.so"));
  }

  const fs::path folder = fs::temp_directory_path() / fmt::format("callsift-mapped-{}", getpid());
  const fs::path library = folder / "libsome.so";
  MappedFiles files;

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> capabilities_{};
};

class ContainerTest : public MappedFilesTest {
 protected:
  void SetUp() override {
    if (!Child([&] { return leave_our_mounts() && cover(folder); }).is_ready()) {
      GTEST_SKIP() << "there are no user namespaces here";
    }
  }
  bool enter_container_with(const std::string& name) const {
    return leave_our_mounts() && cover(folder) && install(name) && load(library);
  }
};

TEST_F(MappedFilesTest, OneFileIsOneResultWhoeverFindsIt) {
  for (const std::string name : {"old", "plain"}) {
    install(name);
    const Child first([&] { return load(library); });
    const Child second([&] { return load(library); });
    const MappedFile& file = find_in(first);
    EXPECT_EQ(file.module.build_id, build_id_of(name));
    EXPECT_EQ(function_in(file, name).name, name + "_function");
    EXPECT_EQ(&find_in(second), &file);
    EXPECT_EQ(&files.find(first.pid(), 0, library, build_id_of(name)), &file);
  }
}

TEST_F(MappedFilesTest, TheVdsoHasADescriptorAndIsTheAgents) {
  const Child child([] { return true; });
  const MappedFile& file = files.find(FileView(child.pid()), child.code_of(kVdsoPath));
  EXPECT_EQ(ElfFile::borrow(file.descriptor.get(), "").bytes().size(), file.module.image.size());
  EXPECT_EQ(&files.find(child.pid(), 0, "[vdso]", file.module.build_id), &file);
}

TEST_F(MappedFilesTest, AProcessThatIsGoneGetsItsFileButNeverTheNextVersion) {
  install("old");
  Child child([&] { return load(library); });
  const MapsLine line = child.code_of("libsome.so");
  child.end();
  EXPECT_EQ(MappedFiles().find(FileView(child.pid()), line).module.build_id, build_id_of("old"));
  fs::rename(library, folder / "keeps the inode in use");
  install("new");
  const MappedFile& lost = files.find(FileView(child.pid()), line);
  EXPECT_FALSE(lost.descriptor);
  EXPECT_NE(function_in(lost, "new").name, "new_function");
}

TEST_F(MappedFilesTest, AFileThatIsOverwrittenInPlaceIsAnother) {
  for (const std::string name : {"old", "new"}) {
    fs::copy_file(built(name), library, fs::copy_options::overwrite_existing);
    fs::last_write_time(library, fs::file_time_type(std::chrono::seconds(-name.front())));
    EXPECT_EQ(find_in(Child([&] { return load(library); })).module.build_id, build_id_of(name));
  }
}

TEST_F(MappedFilesTest, AReplacedLibraryIsRebuiltFromMemory) {
  for (const std::string name : {"old", "plain"}) {
    install(name);
    const Child child([&] { return load(library); });
    const Child sibling([&] { return load(library); });
    install("new");
    const MappedFile& file = find_in(child);
    ASSERT_TRUE(file.is_rebuilt && file.descriptor) << name;
    EXPECT_EQ(&find_in(sibling), &file);
    EXPECT_EQ(file.module.path, library);
    EXPECT_EQ(file.module.build_id, build_id_of(name));
    EXPECT_EQ(function_in(file, name).name, name + "_function");

    const ElfFile original = ElfFile::open(built(name));
    const ElfFile rebuilt = ElfFile::borrow(file.descriptor.get(), "");
    for (const char* section : {".dynsym", ".dynstr", ".eh_frame_hdr"}) {
      ASSERT_NE(rebuilt.section(section), nullptr) << section;
      EXPECT_TRUE(
          std::ranges::equal(rebuilt.section(section)->bytes, original.section(section)->bytes))
          << section;
    }
    const std::size_t terminator = 4;
    EXPECT_EQ(rebuilt.section(".eh_frame")->bytes.size() + terminator,
              original.section(".eh_frame")->bytes.size());
  }
}

TEST_F(MappedFilesTest, ALibraryThatIsInstalledAgainKeepsAllItsNames) {
  install("old");
  const Child child([&] { return load(library); });
  install("old");
  EXPECT_EQ(function_in(find_in(child), "old").evidence, symbolizer::Evidence::debug_info);
}

TEST_F(MappedFilesTest, RootReadsTheReplacedLibraryItself) {
  regain_capabilities();
  install("old");
  const Child child([&] { return load(library); });
  install("new");
  const MapsLine line = child.code_of("libsome.so");
  if (!std::ifstream(
          fmt::format("/proc/{}/map_files/{:x}-{:x}", child.pid(), line.begin, line.end))) {
    GTEST_SKIP() << "it needs root";
  }
  EXPECT_EQ(function_in(find_in(child), "old").evidence, symbolizer::Evidence::debug_info);
}

TEST_F(MappedFilesTest, AReplacedExecutableIsReadThroughProc) {
  const fs::path program = folder / "some-shell";
  fs::copy_file("/bin/sh", program);
  const Child child(
      [&] { return execl(program.c_str(), "sh", "-c", "kill -STOP $$; :", nullptr) == 0; });
  fs::remove(program);
  fs::copy_file(built("new"), program);
  const MappedFile& file = files.find(FileView(child.pid()), child.code_of("some-shell"));
  EXPECT_FALSE(file.is_rebuilt);
  EXPECT_EQ(file.module.file_size, fs::file_size("/bin/sh"));
}

TEST_F(ContainerTest, ItsFileIsNotTheHostsNorAnotherContainers) {
  install("new");
  // Each is the first file of a new file system, so their inodes have one number.
  const Child first([&] { return enter_container_with("old"); });
  const Child second([&] { return enter_container_with("plain"); });
  EXPECT_EQ(function_in(find_in(first), "old").name, "old_function");
  EXPECT_EQ(function_in(find_in(second), "plain").name, "plain_function");
}

TEST_F(ContainerTest, ItsFilesOutliveItsProcesses) {
  install("new");
  Child child([&] { return enter_container_with("old"); });
  const FileView parent(child.pid());
  EXPECT_EQ(FileView(child.pid()).root(), parent.root());
  const MapsLine line = child.code_of("libsome.so");
  child.end();
  EXPECT_FALSE(files.find(FileView(child.pid()), line).descriptor);
  EXPECT_EQ(files.find(FileView(child.pid(), parent), line).module.build_id, build_id_of("old"));
}

TEST_F(ContainerTest, ABriefChildHasTheRootThatItsParentEnteredLater) {
  const Child parent([&] { return raise(SIGSTOP) == 0 && enter_container_with("old"); });
  const FileView before(parent.pid());
  kill(parent.pid(), SIGCONT);
  waitpid(parent.pid(), nullptr, WUNTRACED);
  Child child([] { return true; });
  child.end();
  const MappedFile& file = files.find(FileView(child.pid(), before), parent.code_of("libsome.so"));
  EXPECT_EQ(file.module.build_id, build_id_of("old"));
}

TEST_F(ContainerTest, AChrootIsFoundByThePathOfTheMapsAndOfAPerfEvent) {
  fs::copy_file(built("plain"), folder / "libearly.so");
  const fs::path jail = folder / "jail";
  fs::create_directory(jail);
  const Child child([&] {
    return leave_our_mounts() && load(folder / "libearly.so") && cover(jail) &&
           fs::copy_file(built("old"), jail / "libsome.so") && load(jail / "libsome.so") &&
           chroot(jail.c_str()) == 0;
  });
  const FileView view(child.pid());
  MapsLine line = child.code_of("libsome.so");
  for (const fs::path& path : {jail / "libsome.so", fs::path("/libsome.so")}) {
    line.path = path;
    MappedFiles fresh;
    EXPECT_EQ(function_in(fresh.find(view, line), "old").evidence,
              symbolizer::Evidence::debug_info);
  }
  EXPECT_EQ(function_in(files.find(view, child.code_of("libearly.so")), "plain").evidence,
            symbolizer::Evidence::debug_info);
}

TEST_F(ContainerTest, AFileOnAnOverlayIsFoundAfterItWasCopiedUp) {
  for (const char* name : {"lower", "layer", "merged"}) fs::create_directory(folder / name);
  fs::copy_file(built("old"), folder / "lower/libsome.so");
  Child child([&] {
    const std::string layers =
        fmt::format("lowerdir={0}/lower,upperdir={0}/layer/upper,workdir={0}/layer/work,xino=on",
                    folder.string());
    return leave_our_mounts() && cover(folder / "layer") &&
           fs::create_directory(folder / "layer/upper") &&
           fs::create_directory(folder / "layer/work") &&
           mount("none", (folder / "merged").c_str(), "overlay", 0, layers.c_str()) == 0 &&
           chmod((folder / "merged/libsome.so").c_str(), 0700) == 0 &&
           load(folder / "merged/libsome.so");
  });
  if (!child.is_ready()) GTEST_SKIP() << "a user cannot mount an overlay here";
  const FileView view(child.pid());
  MapsLine line = child.code_of("libsome.so");
  EXPECT_EQ(function_in(files.find(view, line), "old").evidence, symbolizer::Evidence::debug_info);
  // Some kernels tell a perf event of the layer's own inode.
  struct stat status {};
  ASSERT_EQ(fstat(view.root()->locate(folder / "layer/upper/libsome.so").get(), &status), 0);
  line.inode = status.st_ino;
  EXPECT_EQ(function_in(MappedFiles().find(view, line), "old").evidence,
            symbolizer::Evidence::debug_info);
}

TEST_F(ContainerTest, ItsDebugFilesAreFoundBehindAbsoluteLinksAfterItHasEnded) {
  const std::string id = build_id_of("old");
  Child child([&] {
    const fs::path store = folder / "store/.build-id" / id.substr(0, 2);
    if (!enter_container_with("old")) return false;
    fs::create_directories(store);
    fs::create_directories(folder / "usr/lib");
    fs::create_symlink("/../store", folder / "usr/lib/debug");
    return fs::copy_file(built("old"), store / (id.substr(2) + ".debug")) && install("new") &&
           chroot(folder.c_str()) == 0;
  });
  MappedFile& file = find_in(child);
  child.end();
  file.id = 0;
  EXPECT_EQ(function_in(file, "old").evidence, symbolizer::Evidence::symbol);
  EXPECT_EQ(function_in(file, "old", files.with_containers({})).evidence,
            symbolizer::Evidence::debug_info);
}

}  // namespace
}  // namespace callsift
