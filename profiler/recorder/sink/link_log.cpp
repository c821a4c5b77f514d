#include "profiler/recorder/sink/link_log.hpp"

#include <sys/stat.h>

namespace callsift {

OwnNumber LinkLog::add_thread(ThreadId thread, Task task, pid_t own_tid) {
  struct stat space {};
  if (task.tid != own_tid) stat((process_folder(task.pid) + "/ns/pid").c_str(), &space);
  const OwnNumber base = OwnNumber{space.st_ino} << 32;
  threads_[base + static_cast<std::uint32_t>(own_tid)] = thread;
  return base;
}

void LinkLog::add(Link link) {
  for (std::uint64_t* time_ns : {&link.time_ns, &link.began_ns, &link.from_ns}) {
    *time_ns = journal_.since_start(*time_ns);
  }
  journal_.writer().add(link);
}

void LinkLog::checkpoint() {
  const auto enter = [&](std::pair<Link, OwnNumber>& waiting) {
    const auto from = threads_.find(waiting.second);
    if (from == threads_.end()) return false;
    waiting.first.from = from->second;
    add(waiting.first);
    return true;
  };
  for (auto& waiting : std::exchange(put_off_, {})) enter(waiting);
  for (auto& waiting : std::exchange(fresh_, {})) {
    if (!enter(waiting)) put_off_.push_back(waiting);
  }
}

}  // namespace callsift
