#include "formats/recording/history_entries.hpp"

#include "model/excess.hpp"

namespace callsift {
namespace {

// Years, and small enough that sums of many cannot overflow.
std::uint64_t read_time(FieldReader& in) {
  const std::uint64_t ns = in.number();
  if (ns >> 58 != 0) throw RecordingDamage("a time is out of range");
  return ns;
}

}  // namespace

FieldWriter fields_of(const Link& link) {
  FieldWriter fields;
  fields.number(link.time_ns).number(excess(link.time_ns, link.began_ns));
  fields.number(excess(link.time_ns, link.from_ns)).number(link.delay_ns);
  fields.number(link.thread).number(link.from).number(link.hand_overs);
  fields.number(static_cast<std::uint64_t>(link.kind));
  return fields;
}

std::optional<Link> read_link(FieldReader& in, const Profile& profile) {
  const std::uint64_t time_ns = read_time(in);
  const Link link{.time_ns = time_ns,
                  .began_ns = excess(time_ns, in.number()),
                  .from_ns = excess(time_ns, in.number()),
                  .delay_ns = read_time(in),
                  .thread = in.index(profile.threads.size()),
                  .from = in.index(profile.threads.size()),
                  .hand_overs = in.number<std::uint32_t>(),
                  .kind = static_cast<LinkKind>(in.number<std::uint8_t>())};
  return link.kind <= LinkKind::exit ? std::optional(link) : std::nullopt;
}

FieldWriter fields_of(const Turn& turn) {
  FieldWriter fields;
  fields.number(turn.thread).number(turn.start_ns).number(turn.duration_ns);
  fields.number(turn.is_unfinished);
  return fields;
}

Turn read_turn(FieldReader& in, const Profile& profile) {
  return {in.index(profile.threads.size()), read_time(in), read_time(in), in.number<bool>()};
}

FieldWriter fields_of(const EventLoop& loop) {
  FieldWriter fields;
  fields.number(loop.thread).number(loop.bins.size());
  for (const TurnBin& bin : loop.bins) fields.number(bin.about_ns).number(bin.count);
  return fields;
}

EventLoop read_event_loop(FieldReader& in, const Profile& profile) {
  EventLoop loop{in.index(profile.threads.size())};
  for (std::uint64_t left = in.number(); left > 0; --left) {
    loop.bins.push_back({read_time(in), in.number()});
  }
  return loop;
}

FieldWriter fields_of(const Traffic& traffic) {
  FieldWriter fields;
  fields.number(traffic.object).number(traffic.calls).number(traffic.bytes);
  fields.number(traffic.inside_ns);
  return fields;
}

Traffic read_traffic(FieldReader& in, const Profile& profile) {
  return {in.index(profile.wait_objects.size()), in.number(), in.number(), read_time(in)};
}

}  // namespace callsift
