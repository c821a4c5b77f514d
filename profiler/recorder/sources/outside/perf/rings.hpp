// The rings into which the kernel writes, one for each CPU, read as one stream in the order of
// time.
#pragma once

#include <linux/perf_event.h>
#include <poll.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "profiler/os/descriptor.hpp"
#include "profiler/recorder/sources/outside/perf/records.hpp"

namespace callsift {

/// A software event on the clock that every source reads, which needs no privileges.
perf_event_attr plain_perf_event(perf_sw_ids kind);
/// `cpu` is -1 for any. Empty, with errno, if it fails.
Descriptor open_perf_event(const perf_event_attr& event, pid_t tid, int cpu);

class PerfRings {
 public:
  struct Ring {
    struct Unmap {
      std::size_t size;
      void operator()(perf_event_mmap_page* page) const;
    };
    int cpu = 0;
    Descriptor owner;  // an event of our own, so that the ring outlives any thread
    std::unique_ptr<perf_event_mmap_page, Unmap> header;
    std::uint64_t scanned_ns = 0;
  };

  /// As large as the limit on locked memory allows. Throws std::system_error.
  PerfRings();

  std::span<const Ring> rings() const { return rings_; }
  std::size_t ring_size() const { return size_; }

  /// Each becomes readable when it is a quarter full.
  void add_descriptors(std::vector<pollfd>& watched) const;
  bool is_any_readable(std::span<const pollfd> polled) const;

  /// Notes the records that came before `now_ns`. Returns for how long, in all, rings have had no
  /// room for a sample of `sample_size` bytes.
  std::uint64_t gather(std::uint64_t now_ns, std::size_t sample_size);
  /// Hands those over, and frees their room.
  void drain(const std::function<void(const PerfRecord&)>& take);

 private:
  struct Place {
    std::uint64_t time_ns;
    std::size_t ring;
    std::uint64_t position;  // in words
  };

  bool map_all();
  std::span<const std::uint64_t> words_of(const Ring& ring) const;
  std::span<const std::uint64_t> record_at(const Place& place);
  /// Visits the unread records up to that time, and returns their end. Counts for how long there
  /// was no room, with all words from `kept_from` on still in the ring.
  template <class Visit>
  std::uint64_t scan(Ring& ring, std::uint64_t kept_from, std::uint64_t until_ns, Visit visit);

  std::vector<Ring> rings_;
  std::size_t size_ = 0;
  std::size_t sample_size_ = 0;
  std::uint64_t full_ns_ = 0;  // since the last gathering
  std::vector<Place> places_;
  std::vector<std::uint64_t> tails_;
  std::vector<std::uint64_t> unwrapped_;
};

}  // namespace callsift
