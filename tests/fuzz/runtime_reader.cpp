// Has the readers of a runtime's structures and frames read a small process whose every byte the
// fuzzer may change. They must end, stay within what the target lets them read, and make progress.
#include <elf.h>

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "unwinder/runtimes/engines.hpp"
#include "unwinder/runtimes/jvm_layout.hpp"
#include "unwinder/runtimes/x86_64/steps.hpp"

namespace {

using namespace callsift::unwinder;

// Addresses are small, so that two bytes of input make one.
constexpr std::uint64_t kLibrary = 0x1000, kDynamic = 0x1100, kHash = 0x1200, kSymbols = 0x1300,
                        kValues = 0x1500, kTable = 0x1600, kTexts = 0x1a00, kHeap = 0x2400,
                        kSegments = 0x2500, kCode = 0x3000, kStack = 0x4000, kEnd = 0x5000;

/// As it is made, it holds a JVM with an interpreter, a method and some stubs, all in good order.
class Process final : public Target {
 public:
  Process() {
    Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64},
                      .e_phoff = 64,
                      .e_phentsize = 56,
                      .e_phnum = 2};
    put(kLibrary, header);
    put(kLibrary + 64, Elf64_Phdr{PT_LOAD, PF_X, 0, kLibrary, 0, 0x1000, 0x1000});
    put(kLibrary + 120, Elf64_Phdr{PT_DYNAMIC, PF_R, 0, kDynamic});
    put_words(kDynamic, {DT_HASH, kHash, DT_SYMTAB, kSymbols, DT_STRTAB, kTexts});
    put(kHash, std::array<std::uint32_t, 11>{1, 8, 7, 0, 0, 1, 2, 3, 4, 5, 6});
    add_symbol("gHotSpotVMStructs", kTable);
    add_symbol("gHotSpotVMStructEntryArrayStride", 40);
    add_symbol("gHotSpotVMStructEntryTypeNameOffset", 0);
    add_symbol("gHotSpotVMStructEntryFieldNameOffset", 8);
    add_symbol("gHotSpotVMStructEntryIsStaticOffset", 16);
    add_symbol("gHotSpotVMStructEntryOffsetOffset", 24);
    add_symbol("gHotSpotVMStructEntryAddressOffset", 32);
    add_field("CodeCache", "_heap", kHeap + 40);
    add_field("CodeHeap", "_memory", 0);
    add_field("CodeHeap", "_segmap", 16);
    add_field("CodeHeap", "_log2_segment_size", 32);
    add_field("VirtualSpace", "_low_boundary", 0);
    add_field("VirtualSpace", "_high_boundary", 8);
    add_field("HeapBlock::Header", "_used", 8);
    add_field("AbstractInterpreter", "_code", kHeap + 48);
    add_field("StubQueue", "_stub_buffer", 0);
    add_field("StubRoutines", "_call_stub_return_address", kHeap + 64);
    add_field("CodeBlob", "_size", 0);
    add_field("CodeBlob", "_header_size", 8);
    add_field("CodeBlob", "_frame_size", 16);
    add_field("nmethod", "_stub_offset", 24);
    put_words(kHeap, {kCode, kStack, kSegments, kSegments + 16, 8, kHeap, kHeap + 56, kCode + 64,
                      kCode + 0x880});
    put(kSegments, std::array<std::uint8_t, 16>{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 255, 255});
    put_words(kCode, {4, 1, 0x3f0, 24, 0});
    put_words(kCode + 0x400, {4, 1, 0x3f0, 32, 4, 0x300});
    put_words(kCode + 0x800, {4, 1, 0x3f0, 24, 0});
    for (const std::uint64_t call : {kCode + 0x500, kCode + 0x87b, kLibrary + 0xf00})
      put(call, 0xe8);
  }

  template <class Value>
  void put(std::uint64_t address, const Value& value) {
    if (address <= kEnd - sizeof value) std::memcpy(&bytes_[address], &value, sizeof value);
  }

  bool read(std::uint64_t address, std::uint64_t& word) override {
    if (address < kLibrary || address > kEnd - sizeof word) return false;
    std::memcpy(&word, &bytes_[address], sizeof word);
    return true;
  }
  const CodeModule* module_at(std::uint64_t address) override {
    static constexpr CodeModule kModule{kLibrary, kLibrary + 0x1000};
    return kModule.contains(address) ? &kModule : nullptr;
  }
  bool is_generated_code(std::uint64_t address) override {
    return address >= kCode && address < kStack;
  }

 private:
  void put_words(std::uint64_t address, std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) put(std::exchange(address, address + 8), word);
  }
  std::uint64_t add_text(std::string_view text) {
    std::memcpy(&bytes_[next_text_], text.data(), text.size());
    return std::exchange(next_text_, next_text_ + text.size() + 1);
  }
  void add_symbol(std::string_view name, std::uint64_t value) {
    const std::uint64_t place = kValues + ++symbols_ * 8;
    put(place, value);
    put(kSymbols + symbols_ * sizeof(Elf64_Sym),
        Elf64_Sym{static_cast<Elf64_Word>(add_text(name) - kTexts), 0, 0, 1, place});
  }
  void add_field(std::string_view type, std::string_view field, std::uint64_t value) {
    put_words(kTable + fields_++ * 40,
              {add_text(type), add_text(field), value >= kHeap ? 1U : 0U, value, value});
  }

  std::array<char, kEnd> bytes_{};
  std::uint64_t next_text_ = kTexts, symbols_ = 0, fields_ = 0;
};

}  // namespace

// The input is pairs of 16-bit numbers: a register or an address, and what to put there.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Process process;
  JvmLayout layout;
  if (size == 0 && !JvmSearch().find(process, kLibrary, layout)) __builtin_trap();
  Registers start;
  for (unsigned number = 0; number < kRegisterCount; ++number) start.set(number, kStack + 64);
  start.set(kRip, kCode + 0x505);
  start.set(kRsp, kStack);
  start.after_call = size % 2 == 1;
  for (; size >= 4; data += 4, size -= 4) {
    std::array<std::uint16_t, 2> pair{};
    std::memcpy(pair.data(), data, sizeof pair);
    const auto [place, value] = pair;
    const auto extended = static_cast<std::uint64_t>(static_cast<std::int16_t>(value));
    if (place < kLibrary) {
      start.set(place % kRegisterCount, extended);
    } else if (place < kEnd) {
      process.put(place, value);
    } else {
      process.put(kStack + place % 64 * 8, extended);
    }
  }
  engine_in(process, kLibrary);
  const bool has_jvm = JvmSearch().find(process, kLibrary, layout);
  for (const auto step : {step_in_jvm, step_in_v8, step_in_beam}) {
    if (step == step_in_jvm && !has_jvm) continue;
    Registers registers = start;
    for (int depth = 0; depth < 16; ++depth) {
      const Registers before = registers;
      if (step(process, {&layout, &process}, registers).stop != Stop::not_walked) {
        if (registers.value != before.value) __builtin_trap();
        break;
      }
      // Only a frame that was interrupted can be empty, and only Erlang changes stacks.
      const bool has_risen = registers.value[kRsp] != before.value[kRsp];
      if (before.after_call && !has_risen && step != step_in_beam) __builtin_trap();
    }
  }
  return 0;
}
