// The two ends of a pass through a region, as callsift.h calls them. A signal handler of the
// program's may make passes of its own at any point in either.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callsift::agent {

std::uint64_t* begin_pass(const char* name, std::size_t size);
void end_pass(const char* name, std::size_t size, std::uint64_t counter);

}  // namespace callsift::agent
