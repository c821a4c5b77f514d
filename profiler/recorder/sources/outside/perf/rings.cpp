#include "profiler/recorder/sources/outside/perf/rings.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <ctime>

#include "model/excess.hpp"
#include "profiler/os/cpu_list.hpp"
#include "profiler/recorder/sink/journal.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {
namespace {

// Every user may lock this much for each CPU, whatever the limit.
constexpr std::size_t kAllowedRing = 512 << 10;
constexpr std::size_t kLargestRing = 4 << 20;
constexpr std::size_t kSmallestRing = 8 << 10;
constexpr std::size_t kEnoughInAll = 64 << 20;

}  // namespace

perf_event_attr plain_perf_event(perf_sw_ids kind) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = kind;
  event.exclude_kernel = event.exclude_hv = event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  return event;
}

Descriptor open_perf_event(const perf_event_attr& event, pid_t tid, int cpu) {
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

void PerfRings::Ring::Unmap::operator()(perf_event_mmap_page* page) const { munmap(page, size); }

PerfRings::PerfRings() {
  size_ =
      std::clamp(std::bit_floor(kEnoughInAll / online_cpus().size()), kAllowedRing, kLargestRing);
  while (!map_all()) {
    if (size_ == kSmallestRing)
      throw_errno("no memory can be locked for samples (raise ulimit -l)");
    rings_.clear();
    size_ /= 2;
  }
}

bool PerfRings::map_all() {
  perf_event_attr event = plain_perf_event(PERF_COUNT_SW_DUMMY);
  event.disabled = event.watermark = 1;
  event.wakeup_watermark = static_cast<std::uint32_t>(size_ / 4);
  for (const unsigned cpu : online_cpus()) {
    Descriptor owner = open_perf_event(event, 0, static_cast<int>(cpu));
    if (!owner) throw_errno("perf_event_open fails");
    const std::size_t size = size_ + kPageSize;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
    if (memory == MAP_FAILED) return false;
    rings_.push_back({static_cast<int>(cpu),
                      std::move(owner),
                      {static_cast<perf_event_mmap_page*>(memory), {size}}});
  }
  return true;
}

void PerfRings::add_descriptors(std::vector<pollfd>& watched) const {
  for (const Ring& ring : rings_) watched.push_back({ring.owner.get(), POLLIN});
}

bool PerfRings::is_any_readable(std::span<const pollfd> polled) const {
  return std::ranges::any_of(polled, [&](const pollfd& entry) {
    return entry.revents != 0 &&
           std::ranges::count(rings_, entry.fd, [](const Ring& ring) { return ring.owner.get(); });
  });
}

std::span<const std::uint64_t> PerfRings::words_of(const Ring& ring) const {
  return {reinterpret_cast<const std::uint64_t*>(ring.header.get()) + kPageSize / 8, size_ / 8};
}

std::span<const std::uint64_t> PerfRings::record_at(const Place& place) {
  const std::span<const std::uint64_t> words = words_of(rings_[place.ring]);
  const std::span<const std::uint64_t> rest = words.subspan(place.position % words.size());
  const std::size_t count = words_in_record(rest.front());
  if (count <= rest.size()) return rest.first(count);
  unwrapped_.assign(rest.begin(), rest.end());
  std::ranges::copy(words.first(count - rest.size()), std::back_inserter(unwrapped_));
  return unwrapped_;
}

template <class Visit>
std::uint64_t PerfRings::scan(Ring& ring, std::uint64_t kept_from, std::uint64_t until_ns,
                              Visit visit) {
  const std::span<const std::uint64_t> words = words_of(ring);
  const std::uint64_t head =
      std::atomic_ref(ring.header->data_head).load(std::memory_order_acquire) / 8;
  std::uint64_t position = ring.header->data_tail / 8;
  const auto is_full = [&] { return 8 * (words.size() - (position - kept_from)) < sample_size_; };
  std::uint64_t filled_ns = is_full() ? 0 : until_ns;
  while (position < head) {
    const std::uint64_t first = words[position % words.size()];
    const std::uint64_t time_ns = words[(position + place_of_time(first)) % words.size()];
    if (time_ns >= until_ns) break;
    visit(time_ns, position);
    position += std::max<std::uint64_t>(words_in_record(first), 1);
    if (is_full()) filled_ns = std::min(filled_ns, time_ns);
  }
  full_ns_ += excess(until_ns, std::max(filled_ns, std::exchange(ring.scanned_ns, until_ns)));
  return position;
}

// A record that caused another, on whichever CPU, was complete before that one's time. So among
// those that are older than a moment before we looked, none lacks its cause.
std::uint64_t PerfRings::gather(std::uint64_t now_ns, std::size_t sample_size) {
  sample_size_ = sample_size;
  tails_.clear();
  places_.clear();
  for (std::size_t index = 0; index < rings_.size(); ++index) {
    const auto note = [&](std::uint64_t time_ns, std::uint64_t position) {
      places_.push_back({time_ns, index, position});
    };
    tails_.push_back(8 * scan(rings_[index], rings_[index].header->data_tail / 8, now_ns, note));
  }
  return std::exchange(full_ns_, 0);
}

void PerfRings::drain(const std::function<void(const PerfRecord&)>& take) {
  std::ranges::stable_sort(places_, {}, &Place::time_ns);
  for (const Place& place : places_) {
    const std::span<const std::uint64_t> words = record_at(place);
    if (std::optional<PerfRecord> record = parse_perf_record(words)) {
      record->ring = place.ring;
      take(*record);
    }
  }
  for (std::size_t index = 0; index < rings_.size(); ++index) {
    const std::uint64_t old_tail = std::atomic_ref(rings_[index].header->data_tail)
                                       .exchange(tails_[index], std::memory_order_release);
    // It may have filled up meanwhile, which the next gathering could no longer tell.
    scan(rings_[index], old_tail / 8, monotonic_ns(), [](std::uint64_t, std::uint64_t) {});
  }
}

}  // namespace callsift
