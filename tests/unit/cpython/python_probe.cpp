// Lets a Python script try the readers on its own interpreter, through ctypes.
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>

#include "cpython/code_reader.hpp"
#include "cpython/frame_reader.hpp"
#include "cpython/line_table.hpp"
#include "cpython/text.hpp"

namespace {

using namespace callsift::cpython;

/// The kernel copies, as it would from another process.
class CopiedMemory {
 public:
  const std::byte* view(std::uint64_t address, std::size_t size) {
    const iovec to{bytes_.data(), size};
    const iovec from{reinterpret_cast<void*>(address), size};
    const bool is_read = size <= bytes_.size() &&
                         process_vm_readv(pid_, &to, 1, &from, 1, 0) == static_cast<ssize_t>(size);
    return is_read ? bytes_.data() : nullptr;
  }
  void doubt(bool) {}

  std::string text(const Extent& extent) {
    const std::byte* bytes = view(extent.address, extent.size);
    return bytes != nullptr ? std::string(reinterpret_cast<const char*>(bytes), extent.size) : "";
  }

 private:
  pid_t pid_ = getpid();
  std::array<std::byte, 1 << 17> bytes_{};
};

struct Seen {
  std::size_t depth = 0;
  std::uint64_t steps = 0;
  std::array<Frame, 24> frames{};
};

CopiedMemory memory;
const Layout* layout = nullptr;
std::uint64_t thread_state = 0;
std::uint64_t code_type = 0;
std::array<Seen, 1 << 14> seen;
std::size_t seen_count = 0;

void on_step(int) {
  const int program_errno = errno;
  Seen& now = seen[seen_count];
  const Reading reading = FrameReader(memory, *layout, code_type, now.frames).read(thread_state);
  if (reading.is_cut) {
    errno = program_errno;
    return;
  }
  now.depth = reading.depth;
  now.steps = 1;
  Seen* last = seen_count > 0 ? &seen[seen_count - 1] : nullptr;
  if (last != nullptr && std::ranges::equal(std::span(last->frames).first(last->depth),
                                            std::span(now.frames).first(now.depth))) {
    ++last->steps;
  } else if (seen_count + 1 < seen.size()) {
    ++seen_count;
  }
  errno = program_errno;
}

}  // namespace

extern "C" {

/// From now on, a SIGTRAP has the frames of that thread read.
void read_at_each_step(unsigned minor, std::uint64_t thread) {
  layout = layout_of(minor);
  thread_state = thread;
  // On a stack of its own, so that what earlier calls left on the thread's stays there.
  static std::array<char, 1 << 18> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action {};
  action.sa_handler = on_step;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGTRAP, &action, nullptr);
}

[[gnu::naked]] void start_stepping() { asm("pushfq; orq $0x100, (%rsp); popfq; ret"); }
[[gnu::naked]] void stop_stepping() { asm("pushfq; andq $~0x100, (%rsp); popfq; ret"); }

/// A line for each run of steps: their number, then NAME:LINE for each function, outermost first.
void print_steps() {
  CodeReader reader(memory, *layout);
  for (const Seen& one : std::span(seen).first(seen_count)) {
    std::printf("%lu", one.steps);
    for (std::size_t index = one.depth; index-- > 0;) {
      const Frame& frame = one.frames[index];
      if (frame.kind != Frame::Kind::function) continue;
      const CodeParts code = reader.parts_of(frame.word);
      std::printf(" %s:%u", to_utf8(memory.text(code.name), code.name.width).c_str(),
                  line_at(layout->minor, memory.text(code.lines), code.first_line, frame.offset));
    }
    std::printf("\n");
  }
  std::fflush(stdout);
}

unsigned line_of(unsigned minor, const char* table, std::size_t size, unsigned first_line,
                 unsigned offset) {
  return line_at(minor, {table, size}, first_line, offset);
}

/// As tests/programs/python/layout.c does from the headers, but with a 0 for what a version lacks.
void print_layout(unsigned minor) {
  const Layout& at = *layout_of(minor);
  const std::initializer_list<std::pair<const char*, unsigned>> values = {
      {"lists.interpreters", at.lists.interpreters},
      {"lists.next_interpreter", at.lists.next_interpreter},
      {"lists.threads", at.lists.threads},
      {"lists.pthread", at.lists.pthread},
      {"next_thread", kNextThreadOffset},
      {"gil_holder", kGilHolderOffset},
      {"gil_locked", kGilLockedOffset},
      {"gil_condition", kGilConditionOffset},
      {"gil_size", kGilSize},
      {"thread.current", at.thread.current},
      {"thread.chunk", at.thread.chunk},
      {"thread.top", at.thread.top},
      {"thread.limit", at.thread.limit},
      {"c_frame.current", at.c_frame.current},
      {"c_frame.previous", at.c_frame.previous},
      {"frame.previous", at.frame.previous},
      {"frame.code", at.frame.code},
      {"frame.instruction", at.frame.instruction},
      {"frame.owner", at.frame.owner},
      {"frame.generator", at.frame.generator},
      {"frame.stack_depth", at.frame.stack_depth},
      {"code.first_line", at.code.first_line},
      {"code.file", at.code.file},
      {"code.name", at.code.name},
      {"code.lines", at.code.lines},
      {"code.version", at.code.version},
      {"code.first_traceable", at.code.first_traceable},
      {"code.instructions", at.code.instructions},
      {"text.ascii", at.text.ascii},
      {"text.wide", at.text.wide},
      {"type", kTypeOffset},
      {"size", kSizeOffset},
      {"type_name", kTypeNameOffset},
      {"bytes", kBytesOffset},
      {"text_state", kTextStateOffset},
      {"kind_bits", kKindBits},
      {"compact_bit", kCompactBit},
      {"ascii_bit", kAsciiBit}};
  for (const auto& [name, value] : values) std::printf("%s %u\n", name, value);
  std::fflush(stdout);
}
}
