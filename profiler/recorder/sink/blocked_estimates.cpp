#include "profiler/recorder/sink/blocked_estimates.hpp"

#include <algorithm>
#include <cmath>

#include "model/sample_variance.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kPoolPatienceNs = 2'000'000'000;

std::uint64_t times(std::uint64_t ns, double factor) {
  return static_cast<std::uint64_t>(static_cast<double>(ns) * factor);
}

}  // namespace

void EstimateFit::fit(std::vector<Sample>& estimates, double room_ns) {
  double sum = 0, variance = 0;
  for (const Sample& sample : estimates) {
    sum += static_cast<double>(sample.weight);
    variance += variance_of(sample);
  }
  if (sum == 0) return;
  room_ns = std::max(room_ns, 0.0);
  const double factor = room_ns > 1.2 * sum + 4 * std::sqrt(variance) ? 1 : room_ns / sum;
  // The difference may belong to a few stacks, as delays after one kind of wait do. Such an
  // error adds up over the batches, where chance would cancel.
  scaled_away_ns_ += sum * (1 - factor);
  const double difference = std::abs(scaled_away_ns_) + room_ns - sum * factor;
  const double doubt = std::max(difference * difference / 2 - stated_variance_, 0.0);
  if (factor > 0) stated_variance_ += doubt;
  for (Sample& sample : estimates) {
    // Time that is left unplaced is no likelier to be that of the heavy samples.
    const double part = factor == 1 ? 1 / static_cast<double>(estimates.size())
                                    : static_cast<double>(sample.weight) / sum;
    const double own_variance = variance_of(sample) * factor * factor;
    sample.weight = times(sample.weight, factor);
    set_variance(sample, own_variance + doubt * part);
  }
}

void BriefThreads::add(const std::string& program, Member member, std::vector<Sample> estimates) {
  Pool& pool = pools_[program];
  pool.members.push_back(member);
  for (Sample& sample : estimates) sample.thread = member.thread;
  pool.estimates.insert(pool.estimates.end(), estimates.begin(), estimates.end());
}

void BriefThreads::checkpoint(std::uint64_t now_ns) {
  for (auto next = pools_.begin(); next != pools_.end();) {
    const bool is_due = next->second.members.front().end_ns + kPoolPatienceNs <= now_ns;
    if (is_due) write(next->second, fits_[next->first]);
    next = is_due ? pools_.erase(next) : std::next(next);
  }
}

void BriefThreads::write(Pool& pool, EstimateFit& fit) {
  double room_ns = 0;
  for (const Member& member : pool.members) room_ns += static_cast<double>(member.room_ns);
  fit.fit(pool.estimates, room_ns);
  std::map<ThreadId, std::uint64_t> placed_ns;
  for (const Sample& sample : pool.estimates) {
    if (sample.weight != 0) journal_.add(sample);
    placed_ns[sample.thread] += sample.weight;
    room_ns -= static_cast<double>(sample.weight);
  }

  // What is left goes to the threads that fall short. Rounding alone leaves a little.
  if (room_ns <= static_cast<double>(pool.estimates.size())) return;
  double short_ns = 0;
  for (Member& member : pool.members) {
    member.room_ns -= std::min(member.room_ns, placed_ns[member.thread]);
    short_ns += static_cast<double>(member.room_ns);
  }
  for (const Member& member : pool.members) {
    if (member.room_ns == 0) continue;
    journal_.add({.time_ns = member.end_ns,
                  .weight = times(member.room_ns, room_ns / short_ns),
                  .thread = member.thread,
                  .stack = journal_.label(kUnplacedLabel),
                  .count = 0,
                  .state = State::blocked,
                  .end = StackEnd::not_walked});
  }
}

}  // namespace callsift
