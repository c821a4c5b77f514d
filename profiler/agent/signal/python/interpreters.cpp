#include "profiler/agent/signal/python/interpreters.hpp"

#include <algorithm>

#include "profiler/agent/signal/process_state.hpp"

namespace callsift::agent {
namespace {

constinit std::array<Interpreter, 16> known{};

}  // namespace

std::span<const Interpreter> interpreters() {
  return {known.data(), process.interpreters.load(std::memory_order_acquire)};
}

protocol::PythonModule look_for_python(unwinder::Target& memory, const unwinder::LoadedElf& elf,
                                       unwinder::ModuleIndex module) {
  if (!process.sampling.stacks || !process.can_unwind) return {};
  const cpython::Runtime runtime = cpython::find_runtime(memory, elf.bias, elf.dynamic);
  // A fork child logs its modules again.
  if (const std::span listed = interpreters();
      runtime.build == cpython::Build::readable &&
      std::ranges::find(listed, module, &Interpreter::module) == listed.end()) {
    if (listed.size() == known.size()) return {};
    known[listed.size()] = {runtime, module};
    ++process.interpreters;
  }
  return {.evaluation = runtime.evaluation_begin,
          .evaluation_size =
              static_cast<std::uint32_t>(runtime.evaluation_end - runtime.evaluation_begin),
          .build = static_cast<std::uint8_t>(runtime.build),
          .minor = runtime.minor};
}

}  // namespace callsift::agent
