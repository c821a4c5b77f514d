// Three threads wait for a library's lock, which `holding_function` keeps for milliseconds. The
// same threads also wait for a start signal of that library, which is no contention.
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <linux/futex.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/rw_mutex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/programs/work.h"

struct AbseilLock {
  void lock() { mutex.Lock(); }
  void unlock() { mutex.Unlock(); }
  absl::Mutex mutex;
};

struct AtomicLock {
  void lock() {
    while (taken.exchange(1) != 0) taken.wait(1);
  }
  void unlock() {
    taken = 0;
    taken.notify_one();
  }
  std::atomic<int> taken;
};

struct FutexLock {
  void lock() {
    while (taken.exchange(1) != 0) syscall(SYS_futex, &taken, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
  void unlock() {
    taken = 0;
    syscall(SYS_futex, &taken, FUTEX_WAKE_PRIVATE, 1);
  }
  std::atomic<int> taken;
};

tbb::mutex tbb_ledger;
tbb::rw_mutex tbb_table;
AbseilLock abseil_ledger;
AtomicLock atomic_ledger;
FutexLock futex_ledger;
absl::Notification started;
std::atomic<bool> is_over;

KEPT_APART void idle_function() { started.WaitForNotification(); }

KEPT_APART void waiting_function(auto& ledger) {
  ledger.lock();
  ledger.unlock();
}

KEPT_APART void holding_function(auto& ledger) {
  ledger.lock();
  burn(0.01);
  ledger.unlock();
}

void contend(auto& ledger) {
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (idle_function(); !is_over; usleep(1000)) waiting_function(ledger);
    });
  }
  usleep(100'000);
  started.Notify();
  for (int round = 0; round < 30; ++round, usleep(1000)) holding_function(ledger);
  is_over = true;
}

int main(int, char** words) {
  const std::string_view library = words[1];
  if (library == "tbb") contend(tbb_ledger);
  if (library == "tbb_rw") contend(tbb_table);
  if (library == "abseil") contend(abseil_ledger);
  if (library == "atomic") contend(atomic_ledger);
  if (library == "futex") contend(futex_ledger);
}
