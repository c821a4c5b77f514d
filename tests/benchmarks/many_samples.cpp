// Writes a recording of COUNT samples on 100,000 stacks to standard output: many_samples COUNT
// [hand-overs]. With the last word eight threads take turns, of two samples each.
#include <unistd.h>

#include <random>
#include <string>

#include "formats/recording/writer.hpp"

int main(int words, char** arguments) {
  using namespace callsift;
  constexpr std::uint32_t kFunctions = 5000;
  constexpr std::uint32_t kStacks = 100'000;
  std::mt19937 random(1);
  const auto below = [&](std::uint32_t bound) {
    return static_cast<std::uint32_t>(random() % bound);
  };
  RecordingWriter writer(STDOUT_FILENO);
  const std::uint64_t count = std::stoull(arguments[1]);
  const bool hands_over = words > 2;
  const ThreadId threads = hands_over ? 8 : 1;
  const ProcessId process = writer.add(Process{.name = "many"});
  for (ThreadId id = 0; id < threads; ++id) {
    writer.add(Thread{process, id, "", 0, count * 250'000, count * 250'000 / threads});
  }
  for (std::uint32_t index = 0; index < kFunctions; ++index) {
    writer.add(Location{.kind = LocationKind::label, .label = "f" + std::to_string(index)});
  }
  for (std::uint32_t index = 0; index < kStacks; ++index) {
    writer.add(Stack{index == 0 ? kNone : index / 2 + below(index - index / 2), below(kFunctions)});
  }
  for (std::uint64_t index = 1; index <= count; ++index) {
    const std::uint64_t time_ns = index * 250'000 - 2000;
    const auto thread = static_cast<ThreadId>((count - index) / 2 % threads);
    writer.add(Sample{time_ns + below(1000), 250'000, thread, below(kStacks)});
    if (hands_over && (count - index) % 2 == 1) {
      writer.add(Link{time_ns - 200'000, time_ns - 240'000, time_ns - 210'000, 10'000, thread,
                      (thread + 1) % threads});
    }
    if (index % 2000 == 0) writer.flush();
  }
  writer.update(Run{.duration_ns = count * 250'000,
                    .frequency_hz = 4000,
                    .switches = hands_over,
                    .finished = true,
                    .machine = Machine{.cpus = 8},
                    .links = hands_over});
  writer.flush();
}
