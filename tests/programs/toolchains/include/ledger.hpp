// A header of the program's own, which takes a lock through the standard library's.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>

inline std::mutex ledger_lock;

inline void post_to_ledger() {
  const std::lock_guard<std::mutex> held(ledger_lock);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}
