#include "profiler/recorder/sources/agent/access_log.hpp"

#include "profiler/recorder/x86_64/access_decoder.hpp"

namespace callsift {

const AccessLog::KnownSite& AccessLog::site_of(const protocol::RegisterSample& record) {
  const std::string_view code(&record.code[record.kReach - record.bytes_before],
                              record.bytes_before + record.bytes_after);
  KnownSite& known = sites_[record.address];
  // The agent leaves out a file's code that it has sent lately.
  const bool is_repeat = code.empty() && space_.module_holding(record.address) != nullptr;
  if (known.id != kNone && (is_repeat || known.site.code == code)) return known;

  const DecodedAccess decoded = decode_access(code, record.bytes_before, record.address);
  AccessSite& site = known.site;
  site = {record.address, record.bytes_before, std::string(code), decoded.decoding};
  if (site.decoding == Decoding::access) {
    const unwinder::Frame frame(unwinder::Instruction{decoded.instruction}, unwinder::kNoModule);
    site.location = space_.location(frame, space_.module_holding(decoded.instruction));
    site.operand = decoded.operand;
    if (site.location == kNone) site.decoding = Decoding::no_access;  // the agent's own code
  }
  known.id = journal_.writer().add(site);
  return known;
}

void AccessLog::enter_area(std::uint64_t address) {
  const auto entered = entered_.upper_bound(address);
  if (entered != entered_.end() && entered->second <= address) return;

  // A heap that keeps growing would ask at every sample, and the program waits while its map is
  // read.
  if (const std::uint64_t now_ns = monotonic_ns();
      !line_holding(maps_, address) && now_ns >= maps_due_ns_) {
    const auto pid = space_.pid();
    if (std::vector<MapsLine> maps = read_maps({pid, pid}); !maps.empty()) maps_ = std::move(maps);
    maps_due_ns_ = now_ns + 100 * (monotonic_ns() - now_ns);
  }
  if (const MapsLine* line = line_holding(maps_, address)) {
    entered_[line->end] = line->begin;
    journal_.writer().add(MemoryArea{space_.id(), line->begin, line->end, line->path});
  }
}

void AccessLog::add(const protocol::RegisterSample& record, ThreadId thread,
                    std::uint64_t weight_ns) {
  const KnownSite& known = site_of(record);
  journal_.writer().add(DataAccess{.time_ns = journal_.since_start(record.time_ns),
                                   .weight = weight_ns,
                                   .thread = thread,
                                   .site = known.id},
                        record.registers);
  if (known.site.decoding != Decoding::access) return;
  const std::uint64_t address = known.site.operand.address(record.registers);
  if (space_.module_holding(address) == nullptr) enter_area(address);
}

}  // namespace callsift
