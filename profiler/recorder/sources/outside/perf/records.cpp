#include "profiler/recorder/sources/outside/perf/records.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "profiler/recorder/x86_64/perf_registers.hpp"

namespace callsift {
namespace {

using Words = std::span<const std::uint64_t>;

// Every record but a sample ends in its thread, its time and its event.
constexpr std::size_t kTrailerWords = 3;

Task task_in(std::uint64_t word) {
  return {static_cast<pid_t>(word), static_cast<pid_t>(word >> 32)};
}

std::string text_in(Words words) {
  const auto* text = reinterpret_cast<const char*>(words.data());
  return {text, strnlen(text, words.size_bytes())};
}

/// Less than `count` where the words run out.
Words take(Words& words, std::uint64_t count) {
  const Words taken = words.first(std::min<std::uint64_t>(count, words.size()));
  words = words.subspan(taken.size());
  return taken;
}

std::uint64_t take_one(Words& words) { return words.empty() ? 0 : take(words, 1).front(); }

Words part_of(Words chain, std::uint64_t marker) {
  const auto is_marker = [](std::uint64_t word) { return word >= PERF_CONTEXT_MAX; };
  chain = {std::ranges::find(chain, marker), chain.end()};
  take(chain, 1);
  return {chain.begin(), std::ranges::find_if(chain, is_marker)};
}

ClockFired sample_in(Words words, std::uint16_t flags) {
  ClockFired sample{.period_ns = take_one(words),
                    .in_kernel = (flags & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER};
  const Words chain = take(words, take_one(words));
  sample.kernel_frames = part_of(chain, PERF_CONTEXT_KERNEL);
  sample.user_chain = part_of(chain, PERF_CONTEXT_USER);
  take(sample.user_chain, 1);  // the instruction
  const std::uint64_t abi = take_one(words);
  const Words registers = take(words, abi != PERF_SAMPLE_REGS_ABI_NONE ? kPerfRegisterCount : 0);
  if (abi != PERF_SAMPLE_REGS_ABI_64 || registers.size() != kPerfRegisterCount) return sample;
  sample.registers = registers_from_perf(registers);
  // The record always has room for the whole copy, and then says how much could be read.
  const Words room = take(words, take_one(words) / 8);
  sample.stack = {sample.registers->value[unwinder::kStackPointer],
                  std::min<std::uint64_t>(take_one(words), room.size_bytes()),
                  reinterpret_cast<const std::byte*>(room.data())};
  return sample;
}

CodeMapped mapping_in(Words words) {
  enum : std::size_t { kAddress = 1, kSize, kOffset, kInode = 5, kPath = 8 };
  MapsLine line{.begin = words[kAddress],
                .end = words[kAddress] + words[kSize],
                .offset = words[kOffset],
                .inode = words[kInode],
                .is_code = true,
                .path = text_in(words.subspan(kPath))};
  if (line.path.starts_with("//")) line.path.clear();  // as in "//anon"
  return {line};
}

}  // namespace

std::uint64_t perf_sample_type(bool has_stack) {
  return PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD |
         PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | (has_stack ? PERF_SAMPLE_STACK_USER : 0);
}

std::size_t words_in_record(std::uint64_t header) {
  return std::bit_cast<perf_event_header>(header).size / 8;
}

std::size_t place_of_time(std::uint64_t header) {
  const bool is_sample = std::bit_cast<perf_event_header>(header).type == PERF_RECORD_SAMPLE;
  return is_sample ? 2 : words_in_record(header) - 2;
}

std::optional<PerfRecord> parse_perf_record(Words words) {
  if (words.size() <= kTrailerWords) return std::nullopt;
  const auto header = std::bit_cast<perf_event_header>(take_one(words));
  if (header.type == PERF_RECORD_SAMPLE) {
    return PerfRecord{task_in(words[0]), words[1], words[2], 0,
                      sample_in(words.subspan(3), header.misc)};
  }
  const Words body = take(words, words.size() - kTrailerWords);
  PerfRecord record{task_in(words[0]), words[1], words[2]};
  if (header.type == PERF_RECORD_MMAP2 && body.size() > 8) {
    record.news = mapping_in(body);
  } else if (header.type == PERF_RECORD_COMM && body.size() > 1) {
    record.task = task_in(body[0]);  // another thread may have given it the name
    record.news =
        ThreadNamed{text_in(body.subspan(1)), (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
  } else if (header.type == PERF_RECORD_FORK && body.size() > 1) {
    record.news = ThreadBorn{{task_in(body[0]).pid, task_in(body[1]).pid}};
  } else if (header.type == PERF_RECORD_EXIT) {
    record.news = ThreadEnded{};
  } else if (header.type == PERF_RECORD_SWITCH) {
    record.news = ThreadSwitched{(header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
                                 (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0};
  } else {
    return std::nullopt;
  }
  return record;
}

}  // namespace callsift
