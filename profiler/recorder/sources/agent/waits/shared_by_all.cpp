#include "profiler/recorder/sources/agent/waits/shared_by_all.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "profiler/protocol/shared_file.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift {

SharedByAll::SharedByAll(const protocol::Ticket& ticket) {
  static_assert(sizeof(protocol::SessionTable) <= protocol::file_size(0));
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur < protocol::file_size(0)) return;
  table_ = Descriptor(make_shared_file(ticket, 0));
  fchmod(table_.get(), 0600);
}

pid_t SharedByAll::holder_of(std::uint64_t key) const {
  using protocol::WaitEntry;
  const std::size_t offset = offsetof(protocol::SessionTable, waits) +
                             protocol::place_of(key) * sizeof(WaitEntry) +
                             offsetof(WaitEntry, holder);
  pid_t holder = 0;
  return pread(table_.get(), &holder, sizeof holder, static_cast<off_t>(offset)) > 0 ? holder : 0;
}

}  // namespace callsift
