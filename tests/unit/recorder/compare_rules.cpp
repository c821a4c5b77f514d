// compare_rules FILE symbols|stripped EVERY: hides the file's unwind data, and compares the rules
// that its code gives with the written ones, as libdw reads them. It asks about each instruction of
// one function in EVERY, in random order. It prints the counts, and a line for each difference.
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <set>
#include <span>

#include "symbolizer/elf/unwind_entries.hpp"
#include "tests/unit/recorder/inferred_file.hpp"

namespace {

using namespace callsift;
using namespace callsift::unwinder;
using Kind = Rule::Kind;

/// The CFA is `base` plus `offset`, or else the word at `base` plus `slot`, plus `offset`.
struct Cfa {
  std::uint64_t base = 0;
  std::int64_t offset = 0;
  std::optional<std::int64_t> slot;
};

constexpr std::int64_t kElsewhere = 1;  // saved where an expression says

struct Written {
  std::optional<Cfa> cfa;  // nothing for a root, or another kind of expression
  std::int64_t rbp = 0;    // in bytes from the CFA; 0 if it is not saved there
  std::int64_t rbx = 0;
};

struct Question {
  std::uint64_t function;
  std::uint64_t address;
  Frame frame;
  Written written;
};

std::optional<Cfa> cfa_of(std::span<const Dwarf_Op> ops) {
  if (ops.size() == 1 && ops[0].atom == DW_OP_bregx) {
    return Cfa{ops[0].number, static_cast<std::int64_t>(ops[0].number2)};
  }
  const bool adds = ops.size() == 3 && ops[2].atom == DW_OP_plus_uconst;
  if ((ops.size() != 2 && !adds) || ops[1].atom != DW_OP_deref) return std::nullopt;
  return Cfa{static_cast<std::uint64_t>(ops[0].atom - DW_OP_breg0),
             adds ? static_cast<std::int64_t>(ops[2].number) : 0, ops[0].number};
}

Cfa cfa_of(Rule rule) {
  if (rule.kind == Kind::from_slot) return {rule.base, rule.added_to_slot(), rule.slot()};
  const unsigned usual[] = {kRsp, kRbp, kRbx};
  return {rule.kind <= Kind::from_rbx ? usual[static_cast<int>(rule.kind)] : rule.base,
          rule.cfa_offset};
}

std::int64_t slot_of(Dwarf_Frame* frame, unsigned number) {
  Dwarf_Op room[3];
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  dwarf_frame_register(frame, static_cast<int>(number), room, &ops, &count);
  if (count == 0) return 0;
  const bool is_plain = count == 2 && ops[1].atom == DW_OP_plus_uconst;
  return is_plain ? static_cast<std::int64_t>(ops[1].number) : kElsewhere;
}

Written written_at(Dwarf_CFI* table, std::uint64_t address, std::uint64_t& end) {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(table, address, &frame) != 0) return {};
  bool is_signal_frame = false;
  dwarf_frame_info(frame, nullptr, &end, &is_signal_frame);
  Written written{.rbp = slot_of(frame, kRbp), .rbx = slot_of(frame, kRbx)};
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (slot_of(frame, kRip) == -8 && dwarf_frame_cfa(frame, &ops, &count) == 0) {
    written.cfa = cfa_of(std::span(ops, count));
  }
  std::free(frame);
  return written;
}

/// Each function's saved registers, since a table may tell of a `push` some instructions late.
using Saves = std::set<std::tuple<std::uint64_t, unsigned, std::int64_t>>;

/// Whether two rows in a row cannot both be true, by the instruction between them alone.
bool is_impossible(const Written& before, const inference::Step& step, const Written& after) {
  using inference::Effect;
  if (!before.cfa || !after.cfa) return false;
  if (before.rbx != 0 && after.rbx != 0 && before.rbx != after.rbx && step.effect == Effect::push) {
    return true;
  }
  if (before.cfa->base != kRsp || before.cfa->slot) return false;
  if (step.flow == inference::Flow::ret) return before.cfa->offset != 8;
  if (step.flow != inference::Flow::onward || after.cfa->base != kRsp || after.cfa->slot)
    return false;
  const bool adds = step.effect == Effect::copy && step.to == kRsp && step.from == kRsp;
  if (!adds && (step.to == kRsp && step.effect != Effect::store)) return false;
  const int growth = step.effect == Effect::push  ? 8
                     : step.effect == Effect::pop ? -8
                     : adds                       ? -step.amount
                                                  : 0;
  return after.cfa->offset - before.cfa->offset != growth;
}

const char* verdict(const Question& question, Rule rule, const Saves& saves) {
  if (rule.kind == Kind::missing) return "refused";
  if (rule.kind == Kind::root) return "differs";
  const Cfa ours = cfa_of(rule);
  const Cfa theirs = *question.written.cfa;
  for (const unsigned number : {kRbp, kRbx}) {
    const std::int8_t slot = number == kRbp ? rule.rbp_slot : rule.rbx_slot;
    const std::int64_t written = number == kRbp ? question.written.rbp : question.written.rbx;
    if (slot < 0 && slot * 8 != written &&
        !saves.contains({question.function, number, kElsewhere}) &&
        (written != 0 || !saves.contains({question.function, number, slot * 8}))) {
      return "differs";
    }
  }
  // Such as rsp, where the table goes by rbp. Only running the code can compare those.
  if (ours.base != theirs.base || ours.slot != theirs.slot) {
    return theirs.base == kRsp && !theirs.slot ? "differs" : "other_base";
  }
  return ours.offset == theirs.offset ? "right" : "differs";
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  InferredFile file(words[1], std::string_view(words[2]) == "symbols");
  Dwarf_CFI* table = dwarf_getcfi_elf(file.files.binary->handle());
  inference::Code code(file.reader(), file.range, {});
  std::vector<Question> questions;
  Saves saves;
  std::map<std::uint64_t, std::uint64_t> bad_tables;  // the function, and where it shows
  int index = 0;
  const auto functions = symbolizer::read_unwind_entries(*file.files.binary);
  for (const auto& function : functions.ranges()) {
    if (index++ % std::atoi(words[3]) != 0) continue;
    code.allow(INT64_MAX);
    Written written;
    Written next;
    inference::Step step;
    for (std::uint64_t at = function.begin, row_end = 0; at < function.end; at += step.length) {
      step = code.at(at);
      if (step.flow == inference::Flow::invalid) break;
      if (at == function.begin) next = written_at(table, at, row_end);
      written = next;
      if (at + step.length >= row_end && at + step.length < function.end) {
        next = written_at(table, at + step.length, row_end);
      }
      if ((at + step.length < function.end || step.flow == inference::Flow::ret) &&
          is_impossible(written, step, next))
        bad_tables.emplace(function.begin, at);
      if (!written.cfa || step.is_padding || step.flow == inference::Flow::trap) continue;
      saves.insert({{function.begin, kRbp, written.rbp}, {function.begin, kRbx, written.rbx}});
      const Frame frame =
          step.is_call() ? Frame(ReturnAddress{at + step.length}, 0) : Frame(Instruction{at}, 0);
      questions.push_back({function.begin, at, frame, written});
    }
  }
  dwarf_cfi_end(table);
  std::ranges::shuffle(questions, std::mt19937(1));
  std::map<std::string_view, long> counts;
  for (const Question& question : questions) {
    const Rule rule = file.rules->find(question.frame).rule;
    std::string_view found = verdict(question, rule, saves);
    if (found == "differs" && bad_tables.contains(question.function)) found = "table_wrong";
    ++counts[found];
    if (found != "differs" && (found != "refused" || std::getenv("SHOW_REFUSED") == nullptr)) {
      continue;
    }
    const Cfa ours = cfa_of(rule);
    const Written& theirs = question.written;
    std::printf("%s %" PRIx64 " %" PRIx64 " written r%" PRIu64 "%+" PRId64 " rbp %" PRId64
                " rbx %" PRId64 ", inferred r%" PRIu64 "%+" PRId64 " rbp %d rbx %d\n",
                found.data(), question.function, question.address, theirs.cfa->base,
                theirs.cfa->offset, theirs.rbp, theirs.rbx, ours.base, ours.offset,
                rule.rbp_slot * 8, rule.rbx_slot * 8);
  }
  for (const auto& [function, address] : bad_tables) {
    std::printf("impossible_table %" PRIx64 " %" PRIx64 "\n", function, address);
  }
  for (const auto& [name, number] : counts) std::printf("count %s %ld\n", name.data(), number);
}
