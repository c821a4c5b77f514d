// without_calls NAME... -- COMMAND: runs it on a kernel that seems to lack these system calls.
#include <errno.h>
#include <linux/filter.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define CALL(name) \
  { #name, __NR_##name, 0, 0, ENOSYS }

static const struct Lack {
  const char* name;
  unsigned call, argument, bits, error;  // only if the argument has all of these bits
} lacks[] = {CALL(close_range),
             CALL(getrandom),
             CALL(memfd_create),
             CALL(mlock2),
             CALL(perf_event_open),
             CALL(pidfd_open),
             CALL(process_vm_readv),
             CALL(rseq),
             CALL(socket),
             CALL(timer_create),
             {"MADV_WIPEONFORK", __NR_madvise, 2, MADV_WIPEONFORK, EINVAL},
             {"MCL_ONFAULT", __NR_mlockall, 0, MCL_ONFAULT, EINVAL}};

static int take_away(const struct Lack* lack) {
  struct sock_filter rules[] = {LOAD(nr),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, lack->call, 0, 4),
                                LOAD(args[lack->argument]),
                                BPF_STMT(BPF_ALU | BPF_AND | BPF_K, lack->bits),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, lack->bits, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | lack->error),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char** words) {
  const struct Lack* const end = lacks + sizeof lacks / sizeof *lacks;
  if (count < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return 125;
  while (strcmp(*++words, "--") != 0) {
    const struct Lack* lack = lacks;
    while (lack != end && strcmp(lack->name, *words) != 0) ++lack;
    if (lack == end || take_away(lack) != 0) return 125;
  }
  execvp(words[1], words + 1);
  return 127;
}
