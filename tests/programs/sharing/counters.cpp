// Two threads count, in the layout and the manner that the arguments name. Prints the address that
// each one uses.
#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "tests/programs/work.h"

struct Tally {
  int id;
  volatile long hits;
};
struct alignas(64) PaddedTally : Tally {};

namespace shop {
struct alignas(64) Queue {
  std::atomic<long> taken;
  std::atomic<long> given;
} queue;
}  // namespace shop

alignas(64) Tally tallies[4];
PaddedTally padded[2];
alignas(64) volatile long common[8];
alignas(64) volatile long grid[2][4];

using Work = void (*)(volatile long*);
constexpr int kRounds = 20000;

KEPT_APART void store(volatile long* counter) {
  for (int round = 0; round < kRounds; ++round) *counter = *counter + 1;  // line: store
}

KEPT_APART void add_atomically(volatile long* counter) {
  const std::atomic_ref<long> atomic(*const_cast<long*>(counter));
  for (int round = 0; round < kRounds; ++round) atomic.fetch_add(1);  // line: atomic
}

KEPT_APART void load(volatile long* counter) {
  for (int round = 0; round < kRounds; ++round) static_cast<void>(*counter + 0);
}

int main(int, char** words) {
  const std::string_view layout = words[1];
  const std::string_view manner = words[2];
  auto* heap = static_cast<long*>(std::aligned_alloc(64, 128));
  volatile long* places[2] = {&tallies[0].hits, &tallies[1].hits};
  const auto place = [&](volatile void* first, volatile void* second) {
    places[0] = static_cast<volatile long*>(first);
    places[1] = static_cast<volatile long*>(second);
  };
  if (layout == "padded") place(&padded[0].hits, &padded[1].hits);
  if (layout == "members") place(&shop::queue.taken, &shop::queue.given);
  if (layout == "grid") place(&grid[0][3], &grid[1][2]);
  if (layout == "common") place(common, common);
  if (layout == "heap") place(heap, heap + 1);
  if (layout == "common-heap") place(heap, heap);
  if (layout == "padded-heap") place(heap, heap + 8);
  std::printf("%p %p\n", const_cast<long*>(places[0]), const_cast<long*>(places[1]));

  Work works[2] = {store, store};
  if (manner == "atomic") works[0] = works[1] = add_atomically;
  if (manner == "read") works[0] = works[1] = load;
  if (manner == "write-and-read") works[1] = load;

  // Each goes on until both have had their share, so they overlap however busy the machine is.
  const bool in_turn = manner == "in-turn";
  std::barrier start(in_turn ? 1 : 2);
  std::atomic<int> unfinished = 2;
  const auto count = [&](int number) {
    start.arrive_and_wait();
    while (cpu_seconds() < 0.3) works[number](places[number]);
    for (--unfinished; !in_turn && unfinished > 0;) works[number](places[number]);
  };
  std::thread first(count, 0);
  if (in_turn) first.join();
  std::thread(count, 1).join();
  if (!in_turn) first.join();
  std::free(heap);
}
