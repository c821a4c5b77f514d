// Takes the fuzzer's bytes for a process's memory, and runs each of the readers of CPython's state
// over them: the runtime's symbols, its threads and GIL, frames, their names, and their weaving.
#include <algorithm>
#include <cstring>
#include <vector>

#include "cpython/code_reader.hpp"
#include "cpython/frame_reader.hpp"
#include "cpython/line_table.hpp"
#include "cpython/runtime.hpp"
#include "cpython/text.hpp"
#include "cpython/threads.hpp"
#include "cpython/weaving.hpp"

namespace {

using namespace callsift;
using namespace callsift::cpython;

/// Each view is a copy of just that size, so the sanitizer sees a read beyond it, or after the
/// next.
class FuzzedMemory final : public unwinder::Target {
 public:
  explicit FuzzedMemory(std::span<const std::byte> bytes) : bytes_(bytes) {}

  const std::byte* view(std::uint64_t address, std::size_t size) {
    if (address >= bytes_.size() || size > bytes_.size() - address) return nullptr;
    copy_ = std::vector(&bytes_[address], &bytes_[address] + size);
    return copy_.data();
  }
  void doubt(bool) {}
  bool read(std::uint64_t address, std::uint64_t& word) override {
    const std::byte* bytes = view(address, sizeof word);
    if (bytes != nullptr) word = field(bytes, 0);
    return bytes != nullptr;
  }
  const unwinder::CodeModule* module_at(std::uint64_t) override { return nullptr; }

  std::string text(const Extent& extent) {
    const std::byte* bytes = view(extent.address, extent.size);
    return bytes != nullptr ? std::string(reinterpret_cast<const char*>(bytes), extent.size) : "";
  }

 private:
  std::span<const std::byte> bytes_;
  std::vector<std::byte> copy_;
};

void check_weaving(const Stacks& stacks) {
  std::array<std::int64_t, 2> last{-1, -1};
  for (const auto [is_python, index] : weave(stacks)) {
    const std::size_t size = is_python ? stacks.python.size() : stacks.native.size();
    if (index >= size || index <= last.at(is_python)) __builtin_trap();
    last.at(is_python) = index;
  }
}

void read_code(FuzzedMemory& memory, const Layout& layout, const Frame& frame) {
  CodeReader reader(memory, layout);
  if (reader.identity_of(frame.word) == 0) __builtin_trap();
  const CodeParts code = reader.parts_of(frame.word);
  to_utf8(memory.text(code.name), code.name.width);
  line_at(layout.minor, memory.text(code.lines), code.first_line, frame.offset);
}

// Random words lead nowhere, so in these each byte becomes a word that points at another.
std::vector<std::byte> as_pointers(std::span<const std::uint8_t> data) {
  std::vector<std::byte> bytes(8 * 300);
  for (std::size_t index = 0; index < std::min<std::size_t>(data.size(), 300); ++index) {
    const std::uint64_t word = std::uint64_t{8} * data[index];
    std::memcpy(&bytes[8 * index], &word, sizeof word);
  }
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 8) return 0;
  const Layout& layout = kLayouts[data[0] % 8 % kLayouts.size()];
  const std::span rest(data + 4, size - 4);
  const std::span raw = std::as_bytes(rest);
  std::vector<std::byte> bytes =
      (data[0] & 8) != 0 ? as_pointers(rest) : std::vector(raw.begin(), raw.end());
  bytes.resize(std::max<std::size_t>(bytes.size(), 1024));
  FuzzedMemory memory(bytes);
  find_runtime(memory, data[1], 8);
  const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size());
  line_at(layout.minor, text, field<std::uint32_t>(raw.data(), 0), data[2] * data[3]);
  to_utf8(text, data[1] % 5);
  read_code(memory, layout, {data[1], data[2]});
  const std::vector states =
      thread_states(memory, {.minor = static_cast<std::uint8_t>(layout.minor), .state = data[1]});
  holder_of(memory, gil_round(memory, data[2] * data[3], states));

  std::vector<Frame> frames(2 + data[2] % 32);
  std::uint64_t code_type = data[1];  // so that it need not find the type's name to get further
  const Reading reading = FrameReader(memory, layout, code_type, frames).read(0);
  frames.resize(reading.depth);
  for (const Frame& frame : frames) {
    if (frame.kind == Frame::Kind::function) read_code(memory, layout, frame);
  }

  // The recorder weaves whatever the program has left in its ring.
  std::vector<Native> native;
  const std::span last = rest.last(std::min<std::size_t>(rest.size(), data[3] % 16));
  for (const std::uint8_t byte : last) {
    native.push_back(static_cast<Native>(byte % 4));
    if ((data[0] & 16) != 0) {
      frames.push_back({byte / 4U % 2, byte / 32U, static_cast<Frame::Kind>(byte / 8 % 4)});
    }
  }
  place_evaluations(frames, native.size(), [&](std::size_t index) { return last[index]; });
  std::ranges::reverse(frames);
  check_weaving({native, frames, (data[0] & 32) != 0, reading.is_cut || (data[0] & 64) != 0});
  return 0;
}
