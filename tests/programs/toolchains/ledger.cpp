// Two threads wait for each other in a function of the program's own `include` folder.
#include "include/ledger.hpp"

int main() {
  const auto post = [] {
    for (int i = 0; i < 10; ++i) post_to_ledger();
  };
  std::thread other(post);
  post();
  other.join();
}
