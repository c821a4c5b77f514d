// Lists, end to end.
#pragma once

#include <vector>

namespace callsift {

template <typename Entry, typename... More>
std::vector<Entry> joined(std::vector<Entry> first, const More&... more) {
  (first.insert(first.end(), more.begin(), more.end()), ...);
  return first;
}

}  // namespace callsift
