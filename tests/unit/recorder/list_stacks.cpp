// Prints each sampled stack of a recording: its innermost function, then its callers' addresses.
#include <fmt/format.h>

#include "formats/recording/reader.hpp"

int main(int, char** arguments) {
  using namespace callsift;
  const Profile profile = read_recording(arguments[1], SampleDetail::merged);
  for (const Sample& sample : profile.samples) {
    const Stack& top = profile.stacks[sample.stack];
    const FunctionId function = profile.locations[top.location].frames.front().function;
    fmt::print("{}\t", profile.functions[function].name);
    for (StackId id = top.caller; id != kNone; id = profile.stacks[id].caller) {
      fmt::print("{:x} ", profile.locations[profile.stacks[id].location].address);
    }
    fmt::print("\n");
  }
}
