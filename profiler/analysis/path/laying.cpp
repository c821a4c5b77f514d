#include "profiler/analysis/path/laying.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "model/excess.hpp"
#include "model/real.hpp"
#include "model/sample_variance.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kWindowNs = 200'000'000;
// An idle CPU starts a thread sooner than this.
constexpr std::uint64_t kLongestPromptWakeNs = 200'000;
// The recorder's next look, by which it learns of a wait for a CPU, comes within this.
constexpr std::uint64_t kLookNs = 10'000'000;

// A share of the time that no wait or waking accounts for.
struct Claim {
  Sample sample;
  double ns = 0;
  double variance = 0;

  void scale(double factor) {
    ns *= factor;
    variance *= factor * factor;
  }
};

// The least certain give way first. A tick in the kernel stands for several other samples, and the
// tick itself may reorder threads, so such samples come onto the path more often than their calls.
void fit_into(std::span<Claim> claims, double room, double sampled, double variance) {
  double fitted = 0;
  for (Claim& claim : claims) {
    if (claim.ns > 0 && variance > 0) {
      const double change = (room - sampled) * claim.variance / variance;
      claim.scale(1 + std::clamp(change / claim.ns, -0.99, 0.99));
    }
    fitted += claim.ns;
  }
  for (Claim& claim : claims) claim.scale(room / fitted);
}

class Layer {
 public:
  Layer(const Dependencies& dependencies, TimeRange range, std::size_t pieces)
      : dependencies_(dependencies), range_(range) {
    laid_.reserve(2 * pieces);
  }

  void add(const Piece& piece) {
    if (piece.kind == Piece::Kind::wait) {
      Sample sample = *piece.wait->sample;
      sample.cause = piece.wait->cause;
      return emit(sample, piece.end_ns, in_range(piece.begin_ns, piece.end_ns));
    }
    if (piece.kind == Piece::Kind::waking) return add_waking(piece);
    std::uint64_t begin_ns = piece.begin_ns;
    std::span<const Estimate> estimates;
    if (piece.kind == Piece::Kind::own) {
      const std::size_t earlier = estimates_until(piece.thread, begin_ns).size();
      estimates = estimates_until(piece.thread, piece.end_ns).subspan(earlier);
    }
    for (const Estimate& estimate : estimates) {
      Sample sample = *estimate.sample;
      sample.time_ns = estimate.time_ns;
      if (sample.state == State::runnable) {
        // Only in a wrapped call is it known where a thread was preempted.
        if (is_label(dependencies_.profile(), sample.stack)) continue;
        sample.cause = Cause::cpu_queue;
        placed_delay_ns_ += sample.weight;
      } else if (dependencies_.spins().is_spin(sample)) {
        const Sample* work = dependencies_.spins().work_meanwhile(dependencies_, sample);
        if (work != nullptr)
          std::tie(sample.thread, sample.stack) = std::pair(work->thread, work->stack);
        sample.cause = work != nullptr ? Cause::work : Cause::unknown;
      } else if (sample.state == State::running) {
        sample.cause =
            estimate.time_ns >= piece.locked_from_ns ? Cause::work_under_lock : Cause::work;
      }
      claims_.push_back({sample, real(sample.weight), variance_of(sample)});
      if (open_ns_ + estimate.time_ns - begin_ns < kWindowNs) continue;
      open(piece.thread, std::exchange(begin_ns, estimate.time_ns), estimate.time_ns);
      close_window();
    }
    open(piece.thread, begin_ns, piece.end_ns);
  }

  std::vector<Sample> finish() && {
    close_window();
    return std::move(laid_);
  }

 private:
  struct Open {
    std::uint64_t ns = 0;
    std::uint64_t until_ns = 0;
  };

  std::uint64_t in_range(std::uint64_t begin_ns, std::uint64_t end_ns) const {
    return excess(std::min(end_ns, range_.to_ns), std::max(begin_ns, range_.from_ns));
  }

  // The pieces come in order, so the answer mostly lies a few steps after the last.
  std::span<const Estimate> estimates_until(ThreadId thread, std::uint64_t time_ns) {
    constexpr std::size_t kNear = 16;
    const std::span<const Estimate> all = dependencies_.of(thread).estimates;
    std::size_t& passed = passed_[thread];
    std::span<const Estimate> rest = all.subspan(passed);
    if (rest.size() > kNear && rest[kNear].time_ns > time_ns) rest = rest.first(kNear);
    passed += std::ranges::upper_bound(rest, time_ns, {}, &Estimate::time_ns) - rest.begin();
    return all.first(passed);
  }

  void emit(Sample sample, std::uint64_t end_ns, std::uint64_t weight) {
    if (weight == 0) return;
    sample.state = State::critical;
    sample.time_ns = std::min(end_ns, range_.to_ns);
    sample.weight = weight;
    laid_.push_back(sample);
  }

  void open(ThreadId thread, std::uint64_t begin_ns, std::uint64_t end_ns) {
    if (begin_ns == end_ns) return;
    stretches_.emplace_back(begin_ns, end_ns);
    open_ns_ += end_ns - begin_ns;
    open_in_[thread].ns += end_ns - begin_ns;
    open_in_[thread].until_ns = end_ns;
  }

  // The wait that the link ended, if it was sampled, or else the thread's last that was.
  const Sample* wait_of(const Link& link, std::uint64_t time_ns) {
    constexpr std::size_t kNearest = 32;
    const Strand& strand = dependencies_.of(link.thread);
    const auto later = std::ranges::upper_bound(strand.waits, link.time_ns, {}, &WholeWait::end_ns);
    if (later != strand.waits.begin() && later[-1].end_ns > link.began_ns) return later[-1].sample;
    const auto earlier = estimates_until(link.thread, time_ns);
    for (std::size_t back = 1; back <= std::min(kNearest, earlier.size()); ++back) {
      const Sample* sample = earlier[earlier.size() - back].sample;
      if (sample->state == State::blocked && sample->cause != Cause::timer &&
          sample->cause != Cause::device) {
        return sample;
      }
    }
    return nullptr;
  }

  void add_waking(const Piece& piece) {
    const std::uint64_t length_ns = piece.end_ns - piece.begin_ns;
    const Sample* wait = wait_of(*piece.link, piece.end_ns);
    Sample sample =
        wait != nullptr ? *wait : Sample{.thread = piece.thread, .end = StackEnd::not_walked};
    const bool is_prompt = length_ns < kLongestPromptWakeNs * std::max(piece.link->hand_overs, 1U);
    sample.cause = is_prompt ? Cause::waking : Cause::cpu_queue;
    sample.count = 1;
    sample.grain = 0;
    emit(sample, piece.end_ns, in_range(piece.begin_ns, piece.end_ns));
    placed_delay_ns_ += length_ns;
  }

  // How long the window's threads were kept off a CPU while they were on the path, by the kernel's
  // counts; and the most that it can have been.
  std::pair<double, double> time_preempted() const {
    double running = 0, runnable = -real(placed_delay_ns_);
    for (const auto& [thread, its] : open_in_) {
      const auto all = dependencies_.of(thread).estimates_in(stretches_.front().first,
                                                             stretches_.back().second + kLookNs);
      if (all.empty()) continue;
      const Estimate& first = all.front();
      const auto firsts = [&](State state) {
        return first.sample->state == state ? first.sample->weight : 0;
      };
      running += real(all.back().running_ns - first.running_ns + firsts(State::running));
      runnable += real(all.back().runnable_ns - first.runnable_ns + firsts(State::runnable));
    }
    if (runnable <= 0) return {};
    return {std::min(real(open_ns_) * runnable / (running + runnable), runnable), runnable};
  }

  // What the kernel counted and no sample placed may lie anywhere in a thread's life.
  std::vector<Claim> remainders() const {
    std::vector<Claim> found;
    for (const auto& [thread, its] : open_in_) {
      const Thread& life = dependencies_.profile().threads[thread];
      for (const Sample* sample : dependencies_.of(thread).remainders) {
        if (sample->state == State::runnable) continue;
        const bool is_work = sample->state == State::running;
        const double room = real(excess(life.end_ns, life.start_ns));
        const double within = is_work ? real(life.running_ns + life.runnable_ns) : room;
        found.push_back(
            {*sample, real(its.ns) * std::min(real(sample->weight) / (within + 1), 1.0)});
        found.back().sample.time_ns = its.until_ns;
        found.back().sample.cause = is_work ? Cause::work : Cause::unknown;
      }
    }
    return found;
  }

  // Each thread was held up where it was at work.
  void add_preemptions(double preempted) {
    const auto is_work = [](const Claim& claim) { return claim.sample.state == State::running; };
    double work = 0;
    for (const Claim& claim : claims_) work += is_work(claim) ? claim.ns : 0;
    if (preempted <= 0) return;
    if (work <= 0) return add_without_stack(Cause::cpu_queue, preempted);
    const double factor = preempted / work;
    for (Claim& claim : std::exchange(claims_, {})) {
      if (is_work(claim)) {
        // Both parts are one observation.
        claim.variance *= 1 + factor;
        claims_.push_back({claim.sample, claim.ns * factor, claim.variance * factor});
        claims_.back().sample.cause = Cause::cpu_queue;
      }
      claims_.push_back(claim);
    }
  }

  void add_without_stack(Cause cause, double ns) {
    const auto& [thread, its] =
        *std::ranges::max_element(open_in_, {}, [](const auto& one) { return one.second.ns; });
    claims_.push_back({{.time_ns = its.until_ns,
                        .thread = thread,
                        .count = 0,
                        .end = StackEnd::not_walked,
                        .cause = cause},
                       ns});
  }

  // Samples are scaled to the time that is open, as far as chance explains the difference.
  void fit_claims() {
    double sampled = 0, variance = 0, unsampled = 0;
    for (const Claim& claim : claims_) {
      sampled += claim.ns;
      variance += claim.variance;
    }
    const std::vector<Claim> others = remainders();
    for (const Claim& other : others) unsampled += other.ns;
    auto [preempted, most_preempted] = time_preempted();
    const double rest = std::max(real(open_ns_) - sampled, 0.0);
    const double believed = std::min(rest / (unsampled + preempted + 1), 1.0);
    preempted *= believed;
    const double room = real(open_ns_) - preempted - unsampled * believed;
    const bool is_chance = sampled > 0 && room <= 1.2 * sampled + 4 * std::sqrt(variance);
    if (is_chance) fit_into(claims_, room, sampled, variance);
    const double unexplained = is_chance ? 0 : room - sampled;
    const double more_preempted = std::min(unexplained, most_preempted - preempted);
    add_preemptions(preempted + more_preempted);
    for (const Claim& other : others) claims_.push_back({other.sample, other.ns * believed});
    if (!is_chance) add_without_stack(Cause::unknown, unexplained - more_preempted);
  }

  // The claims take the open stretches in order, so that any range holds as much as it is long.
  void close_window() {
    if (stretches_.empty()) return;
    fit_claims();
    std::ranges::stable_sort(claims_, {}, [](const Claim& claim) { return claim.sample.time_ns; });
    auto stretch = stretches_.begin();
    for (Claim& claim : claims_) {
      auto left_ns =
          &claim == &claims_.back()
              ? open_ns_
              : static_cast<std::uint64_t>(std::round(std::clamp(claim.ns, 0.0, 0x1p63)));
      std::uint64_t weight = 0, end_ns = 0;
      while (left_ns > 0 && stretch != stretches_.end()) {
        auto& [begin_ns, until_ns] = *stretch;
        const std::uint64_t taken_ns = std::min(left_ns, until_ns - begin_ns);
        if (const std::uint64_t inside_ns = in_range(begin_ns, begin_ns + taken_ns)) {
          weight += inside_ns;
          end_ns = begin_ns + taken_ns;
        }
        left_ns -= taken_ns;
        begin_ns += taken_ns;
        if (begin_ns == until_ns) ++stretch;
      }
      claim.sample.grain =
          static_cast<std::uint64_t>(std::clamp(claim.variance / (claim.ns + 1), 1.0, 0x1p62));
      emit(claim.sample, end_ns, weight);
    }
    std::ranges::stable_sort(std::span(laid_).subspan(in_order_), {}, &Sample::time_ns);
    in_order_ = laid_.size();
    claims_.clear();
    stretches_.clear();
    open_in_.clear();
    open_ns_ = placed_delay_ns_ = 0;
  }

  const Dependencies& dependencies_;
  TimeRange range_;
  std::vector<Sample> laid_;
  std::size_t in_order_ = 0;
  std::unordered_map<ThreadId, std::size_t> passed_;
  // The window.
  std::vector<Claim> claims_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> stretches_;
  std::map<ThreadId, Open> open_in_;
  std::uint64_t open_ns_ = 0;
  std::uint64_t placed_delay_ns_ = 0;
};

}  // namespace

std::vector<Sample> lay_on_stacks(const Dependencies& dependencies, std::span<const Piece> pieces,
                                  TimeRange range) {
  Layer layer(dependencies, range, pieces.size());
  for (const Piece& piece : pieces) layer.add(piece);
  return std::move(layer).finish();
}

}  // namespace callsift
