#include "profiler/recorder/process/python/python_process.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "cpython/line_table.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/process/python/x86_64/cold_part.hpp"
#include "symbolizer/demangle.hpp"

namespace callsift {
namespace {

using cpython::Build;

std::string description_of(const cpython::Runtime& runtime) {
  if (runtime.build == Build::older) return "a Python older than 3.9";
  const char* build = runtime.build == Build::prerelease      ? "an alpha or beta of "
                      : runtime.build == Build::debug         ? "a debug build of "
                      : runtime.build == Build::free_threaded ? "a free-threaded build of "
                                                              : "";
  return fmt::format("{}Python 3.{}", build, runtime.minor);
}

bool is_in_cold_evaluation(const MappedModule& module, const cpython::Runtime& runtime,
                           std::uint64_t address) {
  std::optional<unwinder::CodeRange>& cold = module.file->cold_evaluation;
  if (!cold) {
    cold = cold_part_of(module.file->descriptor, {runtime.evaluation_begin - module.bias,
                                                  runtime.evaluation_end - module.bias});
  }
  return address - module.bias >= cold->begin && address - module.bias < cold->end;
}

/// A file as if it were loaded.
class LoadedFile final : public unwinder::Target {
 public:
  LoadedFile(CodeFile& file, std::uint64_t bias) : file_(file), bias_(bias) {}

  bool read(std::uint64_t address, std::uint64_t& word) override {
    return file_.read(address - bias_, word) || file_.read(address - bias_, word, true);
  }
  const unwinder::CodeModule* module_at(std::uint64_t) override { return nullptr; }

 private:
  CodeFile& file_;
  std::uint64_t bias_;
};

}  // namespace

void PythonProcess::search_file(MappedModule& module) {
  if (module.file == nullptr || !sink_.run.stacks) return;
  CodeFile& file = space_.rules_of(module).code();
  if (file.dynamic_section() == 0) return;
  LoadedFile loaded(file, module.bias);
  const cpython::Runtime runtime =
      cpython::find_runtime(loaded, module.bias, module.bias + file.dynamic_section());
  if (runtime.build == Build::readable) {
    space_.set_gil({runtime.state, runtime.state + runtime.state_size});
    // To fold the interpreter's frames away with none to show for them would be a loss.
    if (!runtimes_.contains(&module) && !open_task_file({space_.pid(), space_.pid()}, "mem") &&
        (errno == EACCES || errno == EPERM)) {
      const Process& process = space_.process();
      return sink_.journal.note(process, make_note("python_unreadable", process.name));
    }
    found_ = runtime;
  }
  if (!runtimes_.contains(&module)) add_runtime(module, runtime);
}

void PythonProcess::add_runtime(MappedModule& module, const cpython::Runtime& runtime) {
  if (runtime.build == Build::none || module.file == nullptr) return;
  runtimes_[&module] = {runtime};
  if (runtime.build == Build::readable) module.file->module.role = ModuleRole::interpreter;
}

cpython::Native PythonProcess::classify(unwinder::Frame frame, const MappedModule* module) {
  if (module == nullptr) return cpython::Native::generated;
  const auto known = runtimes_.find(module);
  if (known == runtimes_.end()) return cpython::Native::other;
  const cpython::Runtime& runtime = known->second.runtime;
  if (runtime.build != Build::readable) {
    if (!std::exchange(known->second.is_noted, true)) {
      const Process& process = space_.process();
      sink_.journal.note(process,
                         make_note("python_unknown", process.name, description_of(runtime)));
    }
    return cpython::Native::other;
  }
  const std::uint64_t address = frame.lookup_address();
  const bool evaluates =
      (address >= runtime.evaluation_begin && address < runtime.evaluation_end) ||
      is_in_cold_evaluation(*module, runtime, address);
  return evaluates ? cpython::Native::evaluation : cpython::Native::interpreter;
}

// A change during or after the run is noticed when the source is shown.
void PythonProcess::note_if_changed(const std::string& file) {
  const std::optional<TaskState> state = read_state({space_.pid(), space_.pid()});
  const std::string path =
      process_folder(space_.pid()) + (file.starts_with('/') ? "/root" : "/cwd/") + file;
  struct stat status {};
  if (!state || ::stat(path.c_str(), &status) != 0) return;
  constexpr std::int64_t kTickNs = 10'000'000;  // to which its birth is rounded down
  const auto born_ns = static_cast<std::int64_t>(read_clock(CLOCK_REALTIME) -
                                                 read_clock(CLOCK_BOOTTIME) + state->born_ns);
  const std::int64_t changed_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  if (changed_ns > born_ns + kTickNs && changed_ns < sink_.run.started_unix_ns) {
    sink_.journal.note(make_note("script_changed", file));
  }
}

void PythonProcess::add_code(std::uint64_t identity, PythonCode code) {
  code.name = code.name.empty() ? "???" : symbolizer::printable(code.name);
  if (code.file.empty()) code.file = "<unknown>";
  if (files_.insert(code.file).second) note_if_changed(code.file);
  by_identity_[identity] = codes_.try_emplace(std::move(code)).first;
}

LocationId PythonProcess::location(const cpython::Frame& frame) {
  const auto found = by_identity_.find(frame.word);
  if (found == by_identity_.end()) return kNone;
  auto& [code, locations] = *found->second;
  const auto [known, is_new] = locations.try_emplace(frame.offset);
  if (is_new) {
    known->second = sink_.scripts.location(
        code.file, code.name, code.first_line,
        cpython::line_at(code.minor, code.line_table, code.first_line, frame.offset));
  }
  return known->second;
}

}  // namespace callsift
