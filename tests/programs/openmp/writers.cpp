// Each function spends a known share of the time in the regions and tasks that it wrote.
#define SPIN(steps) \
  for (long step = 0; step < (steps); ++step) asm volatile("")

namespace grid {

template <class Count>
[[gnu::noinline]] void relax(Count steps) {
  const auto half = [&] { return steps / 2; };
  const Count each = half();
#pragma omp parallel num_threads(2)
  SPIN(each);
}

}  // namespace grid

[[gnu::noinline]] void spawn(long steps) {
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int task = 0; task < 4; ++task) {
#pragma omp task
    SPIN(steps / 4);
  }
}

[[gnu::always_inline]] static inline void smooth(long steps) {
#pragma omp parallel num_threads(2)
  SPIN(steps / 2);
}

int main(int count, char**) {
  const long steps = 100'000'000L * count;
  for (int round = 0; round < 2 * count; ++round) {
    grid::relax(steps);
    spawn(steps);
    smooth(steps);
  }
}
