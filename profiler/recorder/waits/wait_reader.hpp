// Finds out, from outside and without a signal, where a blocked thread is and what it waits for.
#pragma once

#include <functional>
#include <memory>

#include "profiler/recorder/stack_path.hpp"
#include "profiler/recorder/waits/remote_process.hpp"
#include "unwinder/walk.hpp"

namespace callsift {

struct Wait {
  PlacedStack place;
  protocol::WaitKind kind = protocol::WaitKind::none;
  std::uint64_t address = 0;
  WaitObjectId object = kNone;
  std::uint64_t call_id = 0;  // of the wrapped call that is timing it, or 0
  bool in_openmp = false;
};

struct Sighting {
  enum class Kind : std::uint8_t {
    not_blocked,
    in_short_call,  // the wrappers' own sampling stands for those
    waiting,
  };
  Kind kind = Kind::not_blocked;
  Wait wait;
};

class WaitReader {
 public:
  WaitReader(Journal& journal, AddressSpace& space, const protocol::Header& header, bool stacks);

  /// `system_call` is the thread's /proc file of that name. `has_run` says whether the thread has
  /// been on a CPU since just before this call, in which case its stack means nothing.
  Sighting look(Task task, const Descriptor& system_call, const protocol::Slot& slot,
                const std::function<bool()>& has_run);

  /// The holder of a pthread mutex, as the process numbers its threads, or 0.
  pid_t owner_of(Task task, std::uint64_t mutex);

 private:
  unwinder::Walk walk(std::uint64_t stack_pointer, std::uint64_t instruction);
  Wait place(unwinder::Walk walk, std::uint64_t wrapped_function, std::uint64_t call_id);
  void complain(int error);

  Journal& journal_;
  AddressSpace& space_;
  const protocol::Header& header_;
  bool stacks_;
  RemoteProcess process_;
  std::unique_ptr<unwinder::RuleCache> rules_;
};

}  // namespace callsift
