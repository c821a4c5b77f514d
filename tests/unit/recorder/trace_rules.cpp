// trace_rules STEPS PAUSE_US PROGRAM...: single-steps a program, and notes the stack pointer, rbp
// and rbx at each call. At each instruction of the callee, the rule that the code alone gives must
// lead back to them. Between bursts the program runs freely for PAUSE_US. It prints the counts of
// distinct instructions for each file, and a line for each that is wrong.
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>

#include "profiler/os/proc_files.hpp"
#include "tests/unit/recorder/inferred_file.hpp"

namespace {

using namespace callsift;
using namespace callsift::unwinder;
using Kind = Rule::Kind;

enum Verdict { kRight, kRefused, kWrong };
constexpr const char* kNames[] = {"right", "refused", "wrong"};

struct Traced {
  explicit Traced(const MapsLine& mapping) : line(mapping), file(line.path, true) {
    for (const GElf_Phdr& segment : file.files.binary->segments()) {
      if (segment.p_type == PT_LOAD && segment.p_offset / 4096 * 4096 <= line.offset) {
        bias = line.begin - line.offset + segment.p_offset - segment.p_vaddr;
      }
    }
  }

  MapsLine line;
  InferredFile file;
  inference::Code code{file.reader(), file.range, {}};
  std::uint64_t bias = 0;
  std::map<std::uint64_t, Verdict> verdicts;  // the worst at each address
};

struct Call {
  std::uint64_t rsp, rbp, rbx;
  /// Those that would not give the register back. A helper of assembly may change one for good,
  /// since its caller has saved it, so they are wrong only if it comes back.
  std::vector<Verdict*> without_rbp, without_rbx;
};

class Tracer {
 public:
  explicit Tracer(pid_t pid) : pid_(pid) {}

  /// False once the program has ended.
  bool burst(long steps) {
    std::vector<Call> calls;
    for (; steps > 0; --steps) {
      user_regs_struct now{};
      ptrace(PTRACE_GETREGS, pid_, nullptr, &now);
      for (; !calls.empty() && calls.back().rsp <= now.rsp; calls.pop_back()) {
        for (Verdict* one : calls.back().without_rbp)
          *one = now.rbp == calls.back().rbp ? kWrong : *one;
        for (Verdict* one : calls.back().without_rbx)
          *one = now.rbx == calls.back().rbx ? kWrong : *one;
      }
      if (Traced* traced = file_at(now.rip)) {
        traced->code.allow(INT32_MAX);
        const bool is_call = traced->code.at(now.rip - traced->bias).is_call();
        if (!calls.empty()) check(*traced, now, calls.back());
        if (is_call) calls.push_back({now.rsp, now.rbp, now.rbx});
      }
      ptrace(PTRACE_SINGLESTEP, pid_, nullptr, nullptr);
      if (!has_stopped()) return false;
    }
    return true;
  }

  bool run_freely(useconds_t pause) {
    ptrace(PTRACE_CONT, pid_, nullptr, nullptr);
    usleep(pause);
    tgkill(pid_, pid_, SIGTRAP);
    return has_stopped();
  }

  bool has_stopped() const {
    int status = 0;
    return waitpid(pid_, &status, 0) == pid_ && WIFSTOPPED(status);
  }

  void print() const {
    for (const Traced& traced : files_) {
      long counts[3] = {};
      for (const auto& [address, verdict] : traced.verdicts) {
        ++counts[verdict];
        if (verdict == kWrong || (verdict == kRefused && std::getenv("SHOW_REFUSED") != nullptr)) {
          std::printf("%s %s %" PRIx64 "\n", kNames[verdict], traced.line.path.c_str(), address);
        }
      }
      std::printf("counts %s %ld %ld %ld\n", traced.line.path.c_str(), counts[kRight],
                  counts[kRefused], counts[kWrong]);
    }
  }

 private:
  Traced* file_at(std::uint64_t address) {
    for (Traced& traced : files_) {
      if (address >= traced.line.begin && address < traced.line.end) return &traced;
    }
    const std::vector<MapsLine> maps = read_maps({pid_, pid_});
    const MapsLine* line = line_holding(maps, address);
    return line != nullptr && line->path.starts_with('/') ? &files_.emplace_back(*line) : nullptr;
  }

  std::uint64_t word_at(std::uint64_t address) const {
    return ptrace(PTRACE_PEEKDATA, pid_, address, nullptr);
  }

  Verdict judge(Rule rule, const user_regs_struct& now, Call& call, Verdict* kept) const {
    if (rule.kind == Kind::missing) return kRefused;
    const std::uint64_t values[] = {now.rax, now.rdx, now.rcx, now.rbx, now.rsi, now.rdi,
                                    now.rbp, now.rsp, now.r8,  now.r9,  now.r10, now.r11,
                                    now.r12, now.r13, now.r14, now.r15};
    const unsigned usual[] = {kRsp, kRbp, kRbx};
    const std::uint64_t base =
        values[rule.kind <= Kind::from_rbx ? usual[static_cast<int>(rule.kind)] : rule.base];
    const std::uint64_t cfa = rule.kind == Kind::from_slot
                                  ? word_at(base + rule.slot()) + rule.added_to_slot()
                                  : base + rule.cfa_offset;

    const auto gives = [&](std::int8_t slot, std::uint64_t held, std::uint64_t wanted) {
      return slot == Rule::kLost || (slot == 0 ? held : word_at(cfa + slot * 8)) == wanted;
    };
    if (!gives(rule.rbp_slot, now.rbp, call.rbp)) call.without_rbp.push_back(kept);
    if (!gives(rule.rbx_slot, now.rbx, call.rbx)) call.without_rbx.push_back(kept);
    return cfa == call.rsp ? kRight : kWrong;
  }

  void check(Traced& traced, const user_regs_struct& now, Call& call) {
    const std::uint64_t address = now.rip - traced.bias;
    const Rule rule = traced.file.rules->find(Frame(Instruction{address}, 0)).rule;
    Verdict& worst = traced.verdicts[address];
    worst = std::max(worst, judge(rule, now, call, &worst));
  }

  pid_t pid_;
  std::list<Traced> files_;
};

}  // namespace

int main(int count, char** words) {
  constexpr long kBurst = 5000;
  if (count < 4) return 2;
  const pid_t pid = fork();
  if (pid == 0) {
    ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(words[3], words + 3);
    _exit(127);
  }
  Tracer tracer(pid);
  if (!tracer.has_stopped()) return 1;
  ptrace(PTRACE_SETOPTIONS, pid, nullptr, PTRACE_O_EXITKILL);
  const long steps = std::atol(words[1]);
  const int pause = std::atoi(words[2]);
  if (pause == 0) tracer.burst(steps);
  for (long done = 0; pause != 0 && done < steps; done += kBurst) {
    if (!tracer.run_freely(pause) || !tracer.burst(kBurst)) break;
  }
  tracer.print();
}
