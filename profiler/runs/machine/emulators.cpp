#include "profiler/runs/machine/emulators.hpp"

#include <fnmatch.h>

#include <array>

#include "model/text/printable.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/runs/x86_64/cpu_features.hpp"

namespace callsift {
namespace {

struct Sign {
  const char* pattern;
  std::string_view emulator;
};

// Not `qemu-*`, which would take in qemu-img, nor `pin` and `sde`, which anyone might call a
// program: those two launch `pinbin`. A process's name is cut at 15 bytes.
constexpr std::array kSigns = {
    Sign{"qemu-@(x86_64|i386|aarch64|arm|riscv|ppc|s390x|mips|loongarch64|sparc|m68k|sh4|alpha|"
         "hppa|xtensa|microblaze|hexagon|or1k)*",
         "QEMU"},
    Sign{"valgrind?(.bin)", "Valgrind"},
    Sign{"vgpreload_core-*", "Valgrind"},
    Sign{"@(memcheck|callgrind|cachegrind|helgrind|drd|massif|dhat|lackey|none)-@(amd6|x86-)*",
         "Valgrind"},
    Sign{"sde64", "Intel SDE"},
    Sign{"@(pinbin|libpinvm.so|libpincrt.so|libpin3dwarf.so)", "Intel Pin or SDE"},
    Sign{"libdynamorio.so*", "DynamoRIO"},
    Sign{"rosetta", "Rosetta"},
    Sign{"@(FEXInterpreter|FEXLoader)", "FEX"},
    Sign{"box64", "Box64"},
};

}  // namespace

std::string_view emulator_in(std::string_view path) {
  const std::string name(base_name(path));
  for (const Sign& sign : kSigns) {
    if (::fnmatch(sign.pattern, name.c_str(), FNM_EXTMATCH) == 0) return sign.emulator;
  }
  return {};
}

std::string_view emulator_in(const Profile& profile) {
  for (const Module& module : profile.modules) {
    if (const std::string_view found = emulator_in(module.path); !found.empty()) return found;
  }
  for (const Process& process : profile.processes) {
    if (const std::string_view found = emulator_in(process.program()); !found.empty()) return found;
  }
  return {};
}

std::string_view emulator_of_process(pid_t pid) {
  for (const MapsLine& line : read_maps({pid, pid})) {
    // Only code counts: a linker or a debugger may map an emulator's file to read it.
    const std::string_view found = line.is_code ? emulator_in(line.path) : "";
    if (!found.empty()) return found;
  }
  return emulator_in(thread_name({pid, pid}));
}

std::string_view own_emulator() {
  return is_translated_by_qemu() ? "QEMU" : emulator_of_process(::getpid());
}

}  // namespace callsift
