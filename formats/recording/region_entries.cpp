#include "formats/recording/region_entries.hpp"

namespace callsift {
namespace {

// Far beyond any real pass, and small enough that sums of two cannot overflow.
constexpr std::int64_t kLongest = std::int64_t{1} << 60;

void write_lengths(FieldWriter& fields, const PassLengths& lengths) {
  fields.signed_number(lengths.least).signed_number(lengths.most).signed_number(lengths.total);
  fields.number(lengths.bins.size());
  for (const LengthBin& bin : lengths.bins) {
    fields.signed_number(bin.start).number(bin.width).number(bin.count);
  }
}

std::int64_t read_length(FieldReader& in) {
  const std::int64_t cycles = in.signed_number();
  if (cycles < -kLongest || cycles > kLongest) throw RecordingDamage("a pass is too long");
  return cycles;
}

PassLengths read_lengths(FieldReader& in) {
  PassLengths lengths{read_length(in), read_length(in), in.signed_number()};
  if (lengths.least > lengths.most) throw RecordingDamage("a region's lengths are out of order");
  for (std::uint64_t left = in.number(); left > 0; --left) {
    const LengthBin bin{read_length(in), in.number(), in.number()};
    if (bin.width == 0 || bin.width > kLongest) throw RecordingDamage("a bin has no usable width");
    lengths.bins.push_back(bin);
  }
  return lengths;
}

}  // namespace

FieldWriter fields_of(const RegionPath& path) {
  return FieldWriter().optional_index(path.outer).text(path.name);
}

FieldWriter fields_of(std::uint32_t id, const RegionPasses& passes) {
  FieldWriter fields;
  fields.number(id).number(passes.process).text(passes.name);
  fields.number(passes.clock.cycles_per_second).number(passes.clock.step).number(passes.clock.cost);
  write_lengths(fields, passes.undisturbed);
  write_lengths(fields, passes.set_apart);
  fields.number(passes.switched).number(passes.migrated);
  fields.number(passes.unfinished).number(passes.unmatched);
  return fields;
}

void read_region_path(FieldReader& in, Profile& profile) {
  append(profile.region_paths,
         {in.optional_index(profile.region_paths.size()), std::string(in.text())});
}

void read_region_passes(FieldReader& in, Profile& profile) {
  const std::uint32_t id = in.index(profile.regions.size() + 1);
  RegionPasses passes{
      .process = in.index(profile.processes.size()),
      .name = std::string(in.text()),
      .clock = {in.number(), in.number<std::uint32_t>(), in.number<std::uint32_t>()},
      .undisturbed = read_lengths(in),
      .set_apart = read_lengths(in),
      .switched = in.number(),
      .migrated = in.number(),
      .unfinished = in.number(),
      .unmatched = in.number()};
  if (passes.clock.cycles_per_second == 0) throw RecordingDamage("a region's clock stands still");
  if (id == profile.regions.size()) append(profile.regions, {});
  profile.regions[id] = std::move(passes);
}

void forget_missing_paths(Profile& profile) {
  for (Sample& sample : profile.samples) {
    if (sample.region >= profile.region_paths.size()) sample.region = kNone;
  }
}

}  // namespace callsift
