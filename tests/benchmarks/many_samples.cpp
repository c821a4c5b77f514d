// Writes a recording of COUNT samples on 100,000 stacks to standard output: many_samples COUNT
#include <unistd.h>

#include <random>
#include <string>

#include "formats/recording/writer.hpp"

int main(int, char** arguments) {
  using namespace callsift;
  constexpr std::uint32_t kFunctions = 5000;
  constexpr std::uint32_t kStacks = 100'000;
  std::mt19937 random(1);
  const auto below = [&](std::uint32_t bound) {
    return static_cast<std::uint32_t>(random() % bound);
  };
  RecordingWriter writer(STDOUT_FILENO);
  const ThreadId thread = writer.add(Thread{.process = writer.add(Process{.name = "many"})});
  for (std::uint32_t index = 0; index < kFunctions; ++index) {
    writer.add(Location{.kind = LocationKind::label, .label = "f" + std::to_string(index)});
  }
  for (std::uint32_t index = 0; index < kStacks; ++index) {
    writer.add(Stack{index == 0 ? kNone : index / 2 + below(index - index / 2), below(kFunctions)});
  }
  const std::uint64_t count = std::stoull(arguments[1]);
  for (std::uint64_t index = 1; index <= count; ++index) {
    writer.add(Sample{index * 250'000 + below(1000), 250'000, thread, below(kStacks)});
    if (index % 2000 == 0) writer.flush();
  }
  writer.update(Run{.duration_ns = count * 250'000, .frequency_hz = 4000, .finished = true});
  writer.flush();
}
