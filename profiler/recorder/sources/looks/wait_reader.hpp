// Finds out, from outside and without a signal, where a blocked thread is and what it waits for.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "profiler/recorder/process/remote_process.hpp"
#include "profiler/recorder/sink/stack_path.hpp"
#include "unwinder/walk.hpp"

namespace callsift {

struct Wait {
  PlacedStack place;
  protocol::WaitKind kind = protocol::WaitKind::none;
  std::uint64_t address = 0;
  WaitObjectId object = kNone;
  std::uint64_t call_id = 0;  // of the wrapped call that is timing it, or 0
  bool in_openmp = false;
  bool is_short = false;  // that call is, so far
};

/// What a look found a thread doing. A ready thread is on a CPU, or waits for one.
enum class Posture : std::uint8_t { unknown, blocked, ready };

struct Sighting {
  Posture posture = Posture::unknown;
  std::optional<Wait> wait;  // of a blocked thread that could be placed
};

/// `system_call` is the thread's /proc file of that name.
Posture posture_of(const TaskFile& system_call);

/// The wrappers' own sampling stands for those.
inline bool is_in_short_call(const protocol::Slot& slot) {
  return slot.call_id > __builtin_ia32_rdtsc();
}

class WaitReader {
 public:
  WaitReader(Journal& journal, AddressSpace& space, const protocol::Header& header, bool stacks);

  /// `has_run` says whether the thread has been on a CPU since just before this call, in which case
  /// its stack means nothing.
  Sighting look(Task task, const TaskFile& system_call, const protocol::Slot& slot,
                const std::function<bool()>& has_run);

  struct Owner {
    pid_t tid = 0;  // as its own process numbers it; 0 if there is none
    bool may_be_foreign = false;
  };
  /// Who holds a pthread mutex, or writes under a read-write lock.
  Owner owner_of(Task task, protocol::WaitKind kind, std::uint64_t lock);
  WaitObjectId object(protocol::WaitKind kind, std::uint64_t address) {
    return space_.wait_object(kind, address);
  }

 private:
  using Stand = std::pair<std::uint64_t, std::uint64_t>;  // stack pointer and instruction

  unwinder::Walk walk(std::uint64_t stack_pointer, std::uint64_t instruction);
  Wait place(unwinder::Walk walk, std::uint64_t wrapped_function, std::uint64_t call_id);
  std::optional<Wait> find_wait(Task task, Stand stand, std::uint64_t wrapped_function,
                                std::uint64_t call_id, const std::function<bool()>& has_run);
  void complain(int error);

  Journal& journal_;
  AddressSpace& space_;
  const protocol::Header& header_;
  bool stacks_;
  RemoteProcess process_;
  std::unique_ptr<unwinder::RuleCache> rules_;
  std::map<Stand, Wait> last_seen_at_;  // of waits that no wrapper times
};

}  // namespace callsift
