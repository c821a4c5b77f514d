// Heat spreading through a plate whose conductivity varies from place to place.
// It is slower than it need be: docs/hot-function.md finds out why, and solver.patch mends it.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int kSide = 200;
constexpr int kSteps = 4000;
using Field = std::vector<double>;

struct Plate {
  Field heat = Field(kSide * kSide, 1.0);
  Field next = Field(kSide * kSide, 1.0);
  Field conductivity = Field(kSide * kSide);
};

void assemble(Plate& plate) {
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const double distance = (x * x + y * y) / double{kSide * kSide};
      plate.conductivity[y * kSide + x] = 0.05 + 0.15 * std::exp(-distance);
    }
  }
}

double flow(const Plate& plate, int to, int from) {
  const double a = plate.conductivity[to];
  const double b = plate.conductivity[from];
  return 2 * a * b / (a + b) * (plate.heat[from] - plate.heat[to]);
}

void diffuse(Plate& plate) {
  for (int y = 1; y < kSide - 1; ++y) {
    for (int x = 1; x < kSide - 1; ++x) {
      const int cell = y * kSide + x;
      const double across = flow(plate, cell, cell - 1) + flow(plate, cell, cell + 1);
      const double along = flow(plate, cell, cell - kSide) + flow(plate, cell, cell + kSide);
      plate.next[cell] = plate.heat[cell] + across + along;
    }
  }
}

void advance(Plate& plate) {
  assemble(plate);
  diffuse(plate);
  plate.heat.swap(plate.next);
}

int main() {
  Plate plate;
  plate.heat[kSide * kSide / 2 + kSide / 2] = 1e4;
  for (int step = 0; step < kSteps; ++step) advance(plate);
  std::printf("heat left: %.6f\n", std::accumulate(plate.heat.begin(), plate.heat.end(), 0.0));
}
