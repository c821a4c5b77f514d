// Imports a table in three stages, while a fourth thread checks an archive. That thread uses the
// most CPU time and delays nothing. With --fixed, `convert` looks each key up in a sorted list.
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

constexpr int kBatches = 200;

class Queue {
 public:
  void push() { change(1); }
  void pop() { change(-1); }

 private:
  void change(int by) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return batches_ + by >= 0 && batches_ + by <= 4; });
    batches_ += by;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int batches_ = 0;
};

volatile unsigned long sink;

[[gnu::noinline]] void checksum() {
  for (std::minstd_rand archive(sink); true;) sink = archive();
}

[[gnu::noinline]] void fetch() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

[[gnu::noinline]] void convert(const std::vector<int>& keys, bool isSorted) {
  for (int key = 0; key < 40'000; key += 15) {
    sink = (isSorted ? std::lower_bound(keys.begin(), keys.end(), key)
                     : std::find(keys.begin(), keys.end(), key)) -
           keys.begin();
  }
}

[[gnu::noinline]] void store() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

template <typename Step>
std::thread stage(const char* name, Queue* from, Queue* to, Step step) {
  return std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    for (int batch = 0; batch < kBatches; ++batch) {
      if (from != nullptr) from->pop();
      step();
      if (to != nullptr) to->push();
    }
  });
}

int main(int argc, char** argv) {
  const bool fixed = argc > 1 && std::strcmp(argv[1], "--fixed") == 0;
  const auto start = std::chrono::steady_clock::now();
  std::thread(checksum).detach();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));  // as if it logged in
  std::vector<int> keys(40'000);
  std::iota(keys.begin(), keys.end(), 0);
  Queue fetched, converted;
  std::thread stages[] = {stage("fetcher", nullptr, &fetched, fetch),
                          stage("converter", &fetched, &converted, [&] { convert(keys, fixed); }),
                          stage("storer", &converted, nullptr, store)};
  for (std::thread& one : stages) one.join();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.3f s\n", taken.count());
}
