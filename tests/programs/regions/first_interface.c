// A program as the first release's header compiled it. Never edit it to follow the agent.
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

struct interface {
  uint64_t* (*begin)(const char*, size_t);
  void (*end)(const char*, size_t, uint64_t);
  void (*set_paused)(int);
};

int main(void) {
  const struct interface* (*connect)(void) = dlsym(RTLD_DEFAULT, "callsift_connect_v1");
  if (connect == NULL) return 1;
  const struct interface* agent = connect();
  agent->set_paused(1);
  // Made-up readings, so the lengths are known to the cycle: 1 to 1000 million.
  for (uint64_t millions = 1; millions <= 1000; ++millions) {
    *agent->begin("old and more", 3) = 5;
    agent->end("old", 3, 5 + millions * 1000000);
  }
  agent->set_paused(0);
  return 0;
}
