#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/os/spawning.hpp"

namespace callsift {
namespace {

std::optional<std::int64_t> result_of(const std::function<std::int64_t()>& call) {
  const ForkedCall child(call);
  child.reap();
  return child.result();
}

TEST(ForkedCall, HasAResultOnlyIfItReturns) {
  EXPECT_EQ(result_of([] { return -5; }), -5);
  EXPECT_EQ(result_of([] { return ::raise(SIGKILL); }), std::nullopt);
  EXPECT_EQ(result_of([] { return become_program({"true"}, {}); }), std::nullopt);
  EXPECT_EQ(result_of([] { return become_program({"/no/such/file"}, {}); }), ENOENT);
}

TEST(ProcFiles, AZombieShowsItsStatusWhateverItsName) {
  const ForkedCall child([]() -> std::int64_t {
    ::prctl(PR_SET_NAME, "a) R 1 (b");
    ::_exit(7);
  });
  siginfo_t info{};
  ::waitid(P_PID, child.pid(), &info, WEXITED | WNOWAIT);
  const TaskState state = read_state({child.pid(), child.pid()}).value_or(TaskState());
  EXPECT_TRUE(state.is_zombie);
  EXPECT_EQ(state.wait_status, W_EXITCODE(7, 0));
  child.reap();
  EXPECT_FALSE(read_state({child.pid(), child.pid()}));
}

TEST(ProcFiles, AKeyIsAWholeFirstWord) {
  const char* status = "Name:\tPid:\nSeccomp_filters:\t3\nSeccomp:\t2\nNSpid:\t90\t4\n";
  EXPECT_EQ(field_in(status, "Pid"), std::nullopt);
  EXPECT_EQ(status_number(status, "Seccomp"), 2);
  EXPECT_EQ(status_number(status, "NSpid"), 4);
}

}  // namespace
}  // namespace callsift
