// Calls down to a depth of 600 by ever new ways, for the given seconds of CPU time.
#include <stdlib.h>
#include <time.h>

static volatile long sink;

static void descend(int depth, unsigned long way);

__attribute__((noipa)) static void left(int depth, unsigned long way) {
  descend(depth, way);
  sink += 1;
}

__attribute__((noipa)) static void right(int depth, unsigned long way) {
  descend(depth, way);
  sink += 2;
}

static void descend(int depth, unsigned long way) {
  way = way * 6364136223846793005UL + 1442695040888963407UL;
  if (depth > 0) (way >> 63 ? left : right)(depth - 1, way);
}

int main(int count, char** words) {
  const double seconds = count > 1 ? atof(words[1]) : 1;
  for (unsigned long way = 0; (double)clock() < seconds * CLOCKS_PER_SEC;) {
    for (int round = 0; round < 100; ++round) descend(600, ++way);
  }
}
