#include <Zydis/Zydis.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/text/short_names.hpp"
#include "profiler/binaries/listing.hpp"
#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/elf/unwind_entries.hpp"
#include "symbolizer/file_search.hpp"

namespace callsift {
namespace {

using Range = std::pair<std::uint64_t, std::uint64_t>;

/// x86 code can be decoded only from a known start, so whole functions are.
std::set<Range> ranges_with_cost(const symbolizer::ModuleFiles& files,
                                 const symbolizer::ElfFile& binary,
                                 const FunctionPositions& positions) {
  const symbolizer::UnwindEntries entries = symbolizer::read_unwind_entries(binary);
  const symbolizer::SymbolTable symbols(
      std::array{files.separate ? &*files.separate : nullptr, &binary},
      symbolizer::SymbolTable::Kind::code);
  std::set<Range> ranges;
  for (const auto& [address, costs] : positions.addresses) {
    if (const auto* symbol = symbols.holding(address)) {
      ranges.emplace(symbol->begin, symbol->end);
    } else if (const auto* entry = entries.find(address)) {
      ranges.emplace(entry->begin, entry->end);
    }
  }
  return ranges;
}

struct Decoded {
  ListedInstruction instruction;
  std::uint64_t callee = 0;  // of a direct call
};

/// `bytes` begin where the range does.
void decode(symbolizer::Bytes bytes, Range range, std::vector<Decoded>& decoded) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                            ZYDIS_PADDING_DISABLED);

  bytes = bytes.first(std::min<std::uint64_t>(bytes.size(), range.second - range.first));
  for (std::uint64_t address = range.first; !bytes.empty();) {
    Decoded& next = decoded.emplace_back(Decoded{{address, 1, "(not an instruction)"}});
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction,
                                            operands.data()))) {
      std::array<char, 256> text{};
      ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                      instruction.operand_count_visible, text.data(), text.size(),
                                      address, nullptr);
      next.instruction = {address, instruction.length, text.data()};
      if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL &&
          operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        ZydisCalcAbsoluteAddress(&instruction, operands.data(), address, &next.callee);
      }
    }
    address += next.instruction.size;
    bytes = bytes.subspan(next.instruction.size);
  }
}

SelfAndTotal costs_of(const ListedInstruction& instruction, const FunctionPositions& positions) {
  SelfAndTotal sum;
  for (auto inside = positions.addresses.lower_bound(instruction.address);
       inside != positions.addresses.end() &&
       inside->first - instruction.address < instruction.size;
       ++inside) {
    sum.self += inside->second.self;
    sum.total += inside->second.total;
  }
  return sum;
}

/// Of a function that was inlined, keeps only its own instructions among those of its hosts.
void keep_own(std::vector<Decoded> decoded, const symbolizer::Names& names, std::string_view name,
              Listing& listing) {
  const auto name_of = [&](const symbolizer::Frame& frame) -> const std::string& {
    return names.functions[frame.function].name;
  };
  // Another tool may spell the name otherwise, but it knows only functions that were not inlined.
  const bool is_known = std::ranges::count(names.functions, name, &symbolizer::Function::name) > 0;
  for (std::size_t index = 0; index < decoded.size(); ++index) {
    auto& [instruction, callee] = decoded[index];
    const std::vector<symbolizer::Frame>& frames = names.frames[2 * index];
    auto own = std::ranges::find(frames, name, name_of);
    if (own == frames.end()) {
      if (is_known && instruction.costs.total.amount == 0) continue;
      own = frames.begin();
    }
    instruction.file = names.files[own->position.file];
    instruction.line = own->position.line;
    if (callee != 0) {
      instruction.text += fmt::format(" <{}>", bare_name(name_of(names.frames[2 * index + 1][0])));
    }
    listing.instructions.push_back(std::move(instruction));
  }
}

/// From the recording's own copy: each compilation of the function, one after another.
void list_generated_code(const Profile& profile, const FunctionPositions& positions,
                         Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  std::map<std::uint64_t, std::string_view> bodies;
  for (const JitFunction& one : profile.jit_functions) {
    if (one.module == function.module && one.name == function.name && !one.code.empty()) {
      bodies[one.address] = one.code;
    }
  }
  std::vector<Decoded> decoded;
  for (const auto& [address, code] : bodies) {
    decode(std::as_bytes(std::span(code)), {address, address + code.size()}, decoded);
  }
  std::uint64_t placed = 0;
  for (auto& [instruction, callee] : decoded) {
    instruction.costs = costs_of(instruction, positions);
    placed += instruction.costs.self.amount;
    listing.instructions.push_back(std::move(instruction));
  }
  if (decoded.empty() || placed < listing.function.self.amount) {
    listing.notes.push_back(note_from_sentence(
        "Some of its code was made at run time, and gone before it was copied."));
  }
}

}  // namespace

void list_instructions(const Profile& profile, const FunctionPositions& positions,
                       const symbolizer::Options& naming, Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  if (function.module == kNone || positions.addresses.empty()) {
    listing.notes.push_back(note_from_sentence(
        holds_only_calls(profile)
            ? "The file gives no addresses for it. Valgrind writes them with --dump-instr=yes."
            : "No instructions are known: its code lies in no file."));
    return;
  }
  const Module& module = profile.modules[function.module];
  if (module.path == kJitPath) return list_generated_code(profile, positions, listing);
  const symbolizer::Binary binary{module.path, module.build_id, module.file_size,
                                  module.modified_ns, module.image};
  const symbolizer::ModuleFiles files = symbolizer::find_module_files(binary, naming);
  if (!files.binary) {
    listing.notes.push_back(note_from_sentence(fmt::format(
        "No instructions can be shown, because '{}' {}. Put the profiled build back there.",
        module.path, files.file_problem.empty() ? "is missing or changed" : files.file_problem)));
    return;
  }
  std::vector<Decoded> decoded;
  for (const Range& range : ranges_with_cost(files, *files.binary, positions)) {
    decode(files.binary->bytes_at(range.first), range, decoded);
  }
  std::vector<std::uint64_t> addresses;  // each instruction's own, then its callee's
  std::uint64_t placed = 0;
  for (auto& [instruction, callee] : decoded) {
    instruction.costs = costs_of(instruction, positions);
    placed += instruction.costs.self.amount;
    addresses.insert(addresses.end(),
                     {instruction.address, callee != 0 ? callee : instruction.address});
  }
  if (decoded.empty() || placed < listing.function.self.amount) {
    listing.notes.push_back(note_from_sentence(
        "Some of its cost lies in code that neither a symbol nor unwind data delimits, which "
        "cannot be decoded."));
  }
  keep_own(std::move(decoded), symbolizer::symbolize(binary, addresses, {}, naming), function.name,
           listing);
}

}  // namespace callsift
