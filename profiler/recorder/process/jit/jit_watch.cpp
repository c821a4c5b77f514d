#include "profiler/recorder/process/jit/jit_watch.hpp"

#include "symbolizer/demangle.hpp"

namespace callsift {

LocationId JitWatch::location(LocationKind kind, std::uint64_t address) {
  if (module_ == kNone) module_ = journal_.writer().add(Module{.path = std::string(kJitPath)});
  if (!copy_) {
    copy_.emplace(pid_);
    file_.keep_folder();
    runtime_ = runtime_of(pid_);
  }
  if (!file_size_) file_size_ = file_.size();
  const auto [entry, is_new] = places_.try_emplace({address, kind});
  Place& place = entry->second;
  if (is_new) {
    const std::uint64_t inside = address - (kind == LocationKind::return_address ? 1 : 0);
    place = {journal_.writer().add(Location{.kind = kind, .module = module_, .address = address}),
             {.address = inside, .first_file_size = *file_size_},
             copy_->look_at(inside)};
  }
  place.sighting.last_file_size = *file_size_;
  return place.location;
}

void JitWatch::saw_walk(StackEnd end) {
  ++walks_;
  if (end != StackEnd::unknown_code && end != StackEnd::no_unwind_data) return;
  ++dead_ends_;
  ranges_.saw_dead_end();
}

void JitWatch::end_round() {
  file_size_.reset();
  ranges_.update();
}

void JitWatch::checkpoint(std::uint64_t now_ns) {
  if (!copy_ || now_ns < check_due_ns_) return;
  const std::uint64_t start_ns = monotonic_ns();
  copy_->refresh();
  for (auto entry = places_.begin(); entry != places_.end();) {
    Place& place = entry->second;
    place.sighting.was_replaced = copy_->is_replaced(place.sighting.address, place.seen);
    if (place.sighting.was_replaced) replaced_.push_back(place);
    entry = place.sighting.was_replaced ? places_.erase(entry) : std::next(entry);
  }
  check_due_ns_ = start_ns + 20 * (monotonic_ns() - start_ns);
}

void JitWatch::enter_functions(const PerfMap& map, const CodeCopy& copy) {
  constexpr std::uint64_t kMostCodeBytes = 1 << 20;
  std::map<std::uint64_t, JitFunction> functions;  // by the offset of their line
  const auto enter = [&](const Place& place) {
    const PerfMapLine* line = map.find(place.sighting);
    if (line == nullptr) return;
    JitFunction& function = functions[line->offset];
    if (function.locations.empty()) {
      function = {module_, line->address, line->size, symbolizer::printable(line->name),
                  copy.bytes(line->address, std::min(line->size, kMostCodeBytes))};
    }
    function.locations.push_back(place.location);
    if (place.sighting.was_replaced) function.code.clear();  // the copy is of its successor
  };
  for (const auto& [key, place] : places_) enter(place);
  for (const Place& place : replaced_) enter(place);
  for (const auto& [offset, function] : functions) journal_.writer().add(function);
}

void JitWatch::finish(const Process& process) {
  if (!copy_) return;
  check_due_ns_ = 0;
  checkpoint(0);
  const PerfMapFile::Reading reading = file_.read();
  enter_functions(reading.map, *copy_);
  const JitOutcome outcome{process, runtime_, file_.path(), reading, 10 * dead_ends_ > walks_};
  for (const std::string& sentence : advice_on(outcome)) journal_.note(process, sentence);
  copy_.reset();
  places_.clear();
  replaced_.clear();
}

}  // namespace callsift
