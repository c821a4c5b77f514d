#include "profiler/analysis/path/walk.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "model/excess.hpp"

namespace callsift {
namespace {

class Walker {
 public:
  Walker(const Dependencies& dependencies, ThreadId thread, std::uint64_t from_ns,
         std::uint64_t to_ns)
      : dependencies_(dependencies), thread_(thread), now_ns_(to_ns), floor_ns_(from_ns) {}

  std::vector<Piece> walk() && {
    if (floor_ns_ == 0) pieces_.reserve(3 * dependencies_.profile().history.links.size());
    for (;; returns_.pop_back()) {
      while (now_ns_ > floor_ns_) step();
      if (returns_.empty()) break;
      std::tie(thread_, floor_ns_, locked_from_ns_) = returns_.back();
    }
    std::ranges::reverse(pieces_);
    return std::move(pieces_);
  }

 private:
  void go_back_to(std::uint64_t time_ns, Piece piece) {
    piece.begin_ns = std::clamp(time_ns, floor_ns_, now_ns_);
    piece.end_ns = std::exchange(now_ns_, piece.begin_ns);
    piece.thread = thread_;
    piece.locked_from_ns = locked_from_ns_;
    if (piece.begin_ns < piece.end_ns) pieces_.push_back(piece);
  }

  // Of a wait that only looks saw, both ends are guesses. The thread was at work now, so the nearer
  // one is wrong.
  bool may_have_ended_by_now(const Link& link) const {
    constexpr std::uint64_t kLongestGapNs = 100'000'000;
    return link.delay_ns == 0 && link.began_ns < now_ns_ &&
           link.time_ns - now_ns_ <= std::min(kLongestGapNs, now_ns_ - link.began_ns) &&
           link.kind != LinkKind::start && was_waited_for(link);
  }

  // Each link is met once at most, so the walk ends whatever times a file claims.
  void step() {
    const Strand& strand = dependencies_.of(thread_);
    std::size_t& left = links_left_.try_emplace(thread_, strand.links.size()).first->second;
    const std::span<const Link> unmet = std::span(strand.links).first(left);
    left = std::ranges::upper_bound(unmet, now_ns_, {}, &Link::time_ns) - unmet.begin();
    if (left < unmet.size() && may_have_ended_by_now(unmet[left])) ++left;
    const Link* link = left == 0 ? nullptr : &strand.links[left - 1];
    const std::uint64_t linked_ns = link != nullptr ? link->time_ns : 0;
    const auto later = std::ranges::lower_bound(strand.waits, now_ns_, {}, &WholeWait::begin_ns);
    if (later != strand.waits.begin() && later[-1].end_ns > linked_ns && linked_ns < now_ns_) {
      const WholeWait& wait = later[-1];
      go_back_to(wait.end_ns, {});
      return go_back_to(std::max(wait.begin_ns, linked_ns),
                        {.kind = Piece::Kind::wait, .wait = &wait});
    }
    go_back_to(linked_ns, {});
    if (link == nullptr || now_ns_ == floor_ns_) return;
    --left;
    if (was_waited_for(*link)) follow(*link);
  }

  void follow(const Link& link) {
    if (link.kind == LinkKind::detour) {
      returns_.emplace_back(thread_, floor_ns_, locked_from_ns_);
      floor_ns_ = std::clamp(link.began_ns, floor_ns_, now_ns_);
    }
    go_back_to(std::max(link.from_ns, excess(now_ns_, link.delay_ns)),
               {.kind = Piece::Kind::waking, .link = &link});
    thread_ = link.from;
    const bool is_lock = link.kind == LinkKind::lock || link.kind == LinkKind::detour;
    locked_from_ns_ = !is_lock ? UINT64_MAX : link.hand_overs > 1 ? 0 : link.began_ns;
    go_back_to(link.from_ns, {.kind = Piece::Kind::relayed});
  }

  const Dependencies& dependencies_;
  ThreadId thread_;
  std::uint64_t now_ns_;
  std::uint64_t floor_ns_;  // of the walk, or of the detour that it is on
  std::uint64_t locked_from_ns_ = UINT64_MAX;
  std::vector<std::tuple<ThreadId, std::uint64_t, std::uint64_t>> returns_;
  std::unordered_map<ThreadId, std::size_t> links_left_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::vector<Piece> walk_back(const Dependencies& dependencies, ThreadId thread,
                             std::uint64_t from_ns, std::uint64_t to_ns) {
  return Walker(dependencies, thread, from_ns, to_ns).walk();
}

}  // namespace callsift
