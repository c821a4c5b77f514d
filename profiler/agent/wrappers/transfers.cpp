// Wraps the calls that move bytes through a descriptor, or change what one leads to.
#include "profiler/agent/waits/transfers.hpp"

#include <cstdio>

namespace callsift::agent {
namespace {

Word closing(const Asked& call, Word first, Word last) {
  forget_descriptors(static_cast<unsigned>(first), static_cast<unsigned>(last));
  return call();
}

// These flush the stream first, and do not close it through stdio's table.
Word closing_stream(const Asked& call, Word stream) {
  const auto descriptor = static_cast<unsigned>(reinterpret_cast<FILE*>(stream)->_fileno);
  const Word result = call();
  forget_descriptors(descriptor, descriptor);
  return result;
}

Word pairing(const Asked& call) {
  const Word result = call();
  const auto* ends = reinterpret_cast<const int*>(call.d);
  if (static_cast<int>(result) == 0) note_socket_pair(ends[0], ends[1]);
  return result;
}

}  // namespace
}  // namespace callsift::agent

#define CALLSIFT_READS(name) \
  CALLSIFT_WATCH(name, watch_transfer(thread, call, WaitKind::reading, a))
#define CALLSIFT_WRITES(name) \
  CALLSIFT_WATCH(name, watch_transfer(thread, call, WaitKind::writing, a))
#define CALLSIFT_SYNCS(name) \
  CALLSIFT_WATCH(name, watch_transfer(thread, call, WaitKind::syncing, a, 0))

// clang-format off
CALLSIFT_READS(read)        CALLSIFT_READS(__read_chk)     CALLSIFT_READS(readv)
CALLSIFT_READS(pread)       CALLSIFT_READS(__pread_chk)    CALLSIFT_READS(preadv)
CALLSIFT_READS(pread64)     CALLSIFT_READS(__pread64_chk)  CALLSIFT_READS(preadv64)
CALLSIFT_READS(recv)        CALLSIFT_READS(__recv_chk)     CALLSIFT_READS(recvmsg)
CALLSIFT_READS(recvfrom)    CALLSIFT_READS(__recvfrom_chk)

CALLSIFT_WRITES(write)      CALLSIFT_WRITES(writev)
CALLSIFT_WRITES(pwrite)     CALLSIFT_WRITES(pwritev)
CALLSIFT_WRITES(pwrite64)   CALLSIFT_WRITES(pwritev64)
CALLSIFT_WRITES(send)       CALLSIFT_WRITES(sendto)        CALLSIFT_WRITES(sendmsg)
CALLSIFT_WRITES(sendfile)   CALLSIFT_WRITES(sendfile64)

CALLSIFT_SYNCS(fsync)       CALLSIFT_SYNCS(fdatasync)      CALLSIFT_SYNCS(sync_file_range)

CALLSIFT_WATCH(copy_file_range, watch_transfer(thread, call, WaitKind::writing, c))
CALLSIFT_WATCH(splice, watch_transfer(thread, call, WaitKind::writing, c))
CALLSIFT_WATCH(eventfd_read, watch_transfer(thread, call, WaitKind::reading, a, 8))
CALLSIFT_WATCH(eventfd_write, watch_transfer(thread, call, WaitKind::writing, a, 8))

CALLSIFT_WATCH(close, closing(call, a, a))
CALLSIFT_WATCH(close_range, closing(call, a, b))
CALLSIFT_WATCH(closefrom, closing(call, a, UINT32_MAX))
CALLSIFT_WATCH(freopen, closing_stream(call, c))
CALLSIFT_WATCH(freopen64, closing_stream(call, c))
CALLSIFT_WATCH(pclose, closing_stream(call, a))
CALLSIFT_WATCH(socketpair, pairing(call))
    // clang-format on
