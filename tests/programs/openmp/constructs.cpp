// Opens regions in every way that passes other arguments, and prints what came of each.
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <stdexcept>

extern "C" void GOMP_parallel_start(void (*)(void*), void*, unsigned);
extern "C" void GOMP_parallel_end();

#define APART [[gnu::noinline]]

APART long spin(long steps) {
  for (long step = 0; step < steps; ++step) asm volatile("");
  return steps;
}

APART long on_worker(long steps) { return spin(steps) + 1; }

// Clang passes each variable as an argument of its own: an odd number on the stack, then an even.
APART void many_arguments(long a, long b, long c, long d, long e, double f) {
  long sum = 0;
#pragma omp parallel num_threads(2) firstprivate(f) reduction(+ : sum)
  sum += a + 10 * b + 100 * c + 1000 * d + 10000 * e + static_cast<long>(f);
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += a * b * c * d * e;
  std::printf("arguments %ld\n", sum);
}

APART void loops() {
  std::atomic<long> sum = 0;
#pragma omp parallel for num_threads(2) schedule(dynamic, 3)
  for (int index = 5; index < 100; index += 7) sum += index;
#pragma omp parallel for num_threads(2) schedule(runtime)
  for (int index = 90; index > 3; index -= 2) sum += index;
#pragma omp parallel sections num_threads(2)
  {
    sum += 1000;
#pragma omp section
    sum += 2000;
  }
  long reduced = 0;
#pragma omp parallel num_threads(2) reduction(task, + : reduced)
#pragma omp task in_reduction(+ : reduced)
  reduced += 21;
  std::printf("loops %ld %ld\n", sum.load(), reduced);
}

APART void exceptions_and_cancellation() {
  std::atomic<int> caught = 0, went_on = 0;
#pragma omp parallel num_threads(2)
  {
    try {
      throw std::runtime_error("inside");
    } catch (const std::exception&) {
      ++caught;
    }
#pragma omp cancel parallel
    ++went_on;
  }
  std::printf("caught %d, went on %d\n", caught.load(), went_on.load());
}

// Only a body that was not compiled as one can be left by an exception.
extern "C" void GOMP_parallel(void (*)(void*), void*, unsigned, unsigned);

APART void cancelled_in_region() {
  struct Cleanup {
    // libgomp would crash as the thread ends.
    ~Cleanup() {
      std::puts("cleaned up");
      std::exit(0);
    }
  };
  const auto run = [](void*) -> void* {
    const Cleanup cleanup;
    GOMP_parallel(
        [](void*) {
          pthread_cancel(pthread_self());
          pthread_testcancel();
        },
        nullptr, 1, 0);
    return nullptr;
  };
  pthread_t thread;
  pthread_create(&thread, nullptr, run, nullptr);
  pthread_join(thread, nullptr);
}

void old_body(void* steps) {
  if (omp_get_thread_num() != 0) on_worker(*static_cast<long*>(steps));
}

// What GCC made of a region before 4.9.
APART void old_region(long steps) {
  GOMP_parallel_start(old_body, &steps, 2);
  old_body(&steps);
  GOMP_parallel_end();
}

APART void hooked_region() {
#pragma omp parallel num_threads(2)
  spin(1000);
}

// No slot leads to this call. Its worker has just been in another region.
APART void region_through_dlsym(long steps) {
  reinterpret_cast<decltype(&GOMP_parallel)>(dlsym(RTLD_DEFAULT, "GOMP_parallel"))(old_body, &steps,
                                                                                   2, 0);
}

void region_after_raw_fork() {
  if (syscall(SYS_fork) == 0) {
    hooked_region();
    _exit(0);
  }
  int status = -1;
  wait(&status);
  std::printf("status %d\n", status);
}

int main(int, char** argv) {
  if (std::strcmp(argv[1], "raw_fork") == 0) region_after_raw_fork();
  if (std::strcmp(argv[1], "all") == 0) {
    for (int round = 0; round < 2; ++round) {
      many_arguments(1, 2, 3, 4, 5, 600000.0);
      loops();
      exceptions_and_cancellation();
    }
  }
  if (std::strcmp(argv[1], "maps") == 0) std::cout << std::ifstream("/proc/self/maps").rdbuf();
  if (std::strcmp(argv[1], "cancel") == 0) cancelled_in_region();
  for (int round = 0; round < 2000 && std::strcmp(argv[1], "old") == 0; ++round) old_region(200000);
  for (int round = 0; round < 4 && std::strcmp(argv[1], "dlsym") == 0; ++round) {
    hooked_region();
    region_through_dlsym(100000000);
  }
}
