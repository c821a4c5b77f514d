// The recording's entries on what only a running process could tell: registers, the memory that
// they point at, and code made at run time.
#pragma once

#include "formats/recording/chunks.hpp"
#include "formats/recording/fields.hpp"

namespace callsift {

FieldWriter fields_of(const AccessSite& site);
FieldWriter fields_of(const DataAccess& sample, const GeneralRegisters& registers);
FieldWriter fields_of(const MemoryArea& area);
FieldWriter fields_of(const DataName& name);
FieldWriter fields_of(const JitFunction& function);

/// Adds an entry of any of those kinds to the profile. Throws RecordingDamage.
void read_register_or_jit_entry(ChunkKind kind, FieldReader in, Profile& profile);

}  // namespace callsift
