// The entries for links, turns and traffic, in both directions.
#pragma once

#include "formats/recording/fields.hpp"

namespace callsift {

FieldWriter fields_of(const Link& link);
FieldWriter fields_of(const Turn& turn);
FieldWriter fields_of(const EventLoop& loop);
FieldWriter fields_of(const Traffic& traffic);

/// None for a kind that only a later release knows.
std::optional<Link> read_link(FieldReader& in, const Profile& profile);
Turn read_turn(FieldReader& in, const Profile& profile);
EventLoop read_event_loop(FieldReader& in, const Profile& profile);
Traffic read_traffic(FieldReader& in, const Profile& profile);

}  // namespace callsift
