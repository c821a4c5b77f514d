#include "profiler/views/output/progress.hpp"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>

#include "model/text/printable.hpp"
#include "profiler/views/output/terminal.hpp"

namespace callsift {
namespace {

void tick(const std::stop_token& stop, const std::string& activity, std::size_t columns) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  std::size_t shown = 0;
  const auto is_over = [&] { return stop.stop_requested(); };
  for (int seconds = 1; !stopped.wait_for(lock, stop, std::chrono::seconds(1), is_over);
       ++seconds) {
    const std::string line =
        shorten(fmt::format("{} ... {} s", printable(activity), seconds), columns - 1, Keep::end);
    shown = display_width(line);
    std::cerr << '\r' + line;
  }
  if (shown > 0) std::cerr << '\r' + std::string(shown, ' ') + '\r';
}

}  // namespace

Progress::Progress(std::string activity) {
  const Terminal terminal = terminal_of(std::cerr);
  if (terminal.interactive && terminal.columns) {
    ticker_ = std::jthread(tick, std::move(activity), *terminal.columns);
  }
}

}  // namespace callsift
