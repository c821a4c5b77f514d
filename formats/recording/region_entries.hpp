// The entries of a recording that hold regions, in both directions.
#pragma once

#include "formats/recording/fields.hpp"

namespace callsift {

FieldWriter fields_of(const RegionPath& path);
FieldWriter fields_of(std::uint32_t id, const RegionPasses& passes);

/// Each adds its entry to `profile`, or throws RecordingDamage.
void read_region_path(FieldReader& in, Profile& profile);
void read_region_passes(FieldReader& in, Profile& profile);

/// A sample may be written before its path, so a file that is cut short can lack that.
void forget_missing_paths(Profile& profile);

}  // namespace callsift
