// Fills a process's shared memory with the fuzzer's bytes, as a program gone wrong might, and has
// the recorder read it. Whatever it writes must be a recording that reads back whole.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "formats/recording/reader.hpp"
#include "profiler/recorder/sources/agent/recorded_slot.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace callsift;
  static protocol::Header header;
  static protocol::Slot slot;
  if (size < 2) return 0;
  const bool switches = (data[0] & 1) != 0;
  const std::size_t log_size = std::min<std::size_t>(data[1] * 8, size - 2);
  const std::size_t ring_size = std::min(size - 2 - log_size, protocol::kRingSize);
  std::memcpy(header.module_log.data(), data + 2, log_size);
  header.module_log_used = static_cast<std::uint32_t>(log_size);
  std::memcpy(slot.ring.data(), data + 2 + log_size, ring_size);
  slot.written = ring_size;
  slot.lost_cpu_ns = data[0];

  const Descriptor file(memfd_create("recording", 0));
  Sink sink(file.get(), {.switches = switches}, {.tick_ns = 4'000'000, .period_ns = 4'000'000});
  Journal& journal = sink.journal;
  journal.start_clock(1000);
  constexpr pid_t kNoProcess = INT32_MAX;
  ProcessContext context(sink, header, {.pid = kNoProcess}, kNoProcess);
  context.is_recording = true;
  RecordedSlot reader(context, slot);
  reader.drain();
  reader.checkpoint(monotonic_ns());
  reader.end_entry(monotonic_ns(), false);
  sink.calibration.reconcile_run(0, monotonic_ns());
  sink.brief_threads.finish();
  journal.writer().update(Run{.finished = true});
  journal.writer().flush();
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  if (!read_recording(path, SampleDetail::each).run.finished) __builtin_trap();
  return 0;
}
