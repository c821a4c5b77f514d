#include "formats/recording/register_and_jit_entries.hpp"

#include <algorithm>

namespace callsift {
namespace {

// The braced lists below rely on the language's rule that they are evaluated in order.

AccessSite read_site(FieldReader& in, const Profile& profile) {
  const auto byte = [&] { return in.number<std::uint8_t>(); };
  AccessSite site{in.number(), in.number<std::uint32_t>(), std::string(in.text()),
                  std::min(static_cast<Decoding>(byte()), Decoding::unclear)};
  if (site.decoding != Decoding::access) return site;
  site.location = in.index(profile.locations.size());
  site.operand = {static_cast<std::uint64_t>(in.signed_number()),
                  byte(),
                  byte(),
                  byte(),
                  byte(),
                  in.number<bool>(),
                  in.number<bool>()};
  if (site.operand.size == 0) throw RecordingDamage("an access to memory has no size");
  return site;
}

DataAccess read_registers(FieldReader& in, const Profile& profile) {
  DataAccess sample{.time_ns = in.number(),
                    .weight = in.number(),
                    .thread = in.index(profile.threads.size()),
                    .site = in.index(profile.accesses.sites.size())};
  GeneralRegisters registers;
  for (std::uint64_t& value : registers) value = static_cast<std::uint64_t>(in.signed_number());
  sample.address = profile.accesses.sites[sample.site].operand.address(registers);
  return sample;
}

JitFunction read_jit_function(FieldReader& in, const Profile& profile) {
  JitFunction function{in.index(profile.modules.size()), in.number(), in.number(),
                       std::string(in.text()), std::string(in.text())};
  if (function.name.empty()) function.name = "???";
  for (std::uint64_t left = in.number(); left > 0; --left) {
    function.locations.push_back(in.index(profile.locations.size()));
  }
  return function;
}

}  // namespace

FieldWriter fields_of(const AccessSite& site) {
  FieldWriter fields;
  fields.number(site.address).number(site.bytes_before).text(site.code);
  fields.number(static_cast<std::uint64_t>(site.decoding));
  if (site.decoding != Decoding::access) return fields;
  const MemoryOperand& operand = site.operand;
  fields.number(site.location).signed_number(static_cast<std::int64_t>(operand.displacement));
  fields.number(operand.base).number(operand.index).number(operand.scale).number(operand.size);
  fields.number(operand.writes).number(operand.is_atomic);
  return fields;
}

FieldWriter fields_of(const DataAccess& sample, const GeneralRegisters& registers) {
  FieldWriter fields;
  fields.number(sample.time_ns).number(sample.weight).number(sample.thread).number(sample.site);
  for (const std::uint64_t value : registers)
    fields.signed_number(static_cast<std::int64_t>(value));
  return fields;
}

FieldWriter fields_of(const MemoryArea& area) {
  return FieldWriter().number(area.process).number(area.begin).number(area.end).text(area.name);
}

FieldWriter fields_of(const DataName& name) {
  return FieldWriter()
      .number(name.module)
      .number(name.address)
      .text(name.variable)
      .text(name.member);
}

FieldWriter fields_of(const JitFunction& function) {
  FieldWriter fields;
  fields.number(function.module).number(function.address).number(function.size);
  fields.text(function.name).text(function.code).number(function.locations.size());
  for (const LocationId location : function.locations) fields.number(location);
  return fields;
}

void read_register_or_jit_entry(ChunkKind kind, FieldReader in, Profile& profile) {
  DataAccesses& accesses = profile.accesses;
  if (kind == ChunkKind::access_sites) {
    append(accesses.sites, read_site(in, profile));
  } else if (kind == ChunkKind::registers) {
    append(accesses.samples, read_registers(in, profile));
  } else if (kind == ChunkKind::memory_areas) {
    append(accesses.areas,
           {in.index(profile.processes.size()), in.number(), in.number(), std::string(in.text())});
  } else if (kind == ChunkKind::data_names) {
    append(accesses.names, {in.index(profile.modules.size()), in.number(), std::string(in.text()),
                            std::string(in.text())});
  } else if (kind == ChunkKind::jit_functions) {
    append(profile.jit_functions, read_jit_function(in, profile));
  }
}

}  // namespace callsift
