// Recognises V8 and Erlang's BEAM by what they export, whatever the program is called.
#pragma once

#include "unwinder/exported_symbols.hpp"

namespace callsift::unwinder {

/// `begin` is where the start of a module's file is mapped.
inline Engine engine_in(Target& memory, std::uint64_t begin) {
  const ExportedSymbols symbols(memory, begin);
  if (symbols.find("_ZN2v82V810GetVersionEv") != 0) return Engine::v8;
  return symbols.find("enif_alloc") != 0 ? Engine::beam : Engine::none;
}

}  // namespace callsift::unwinder
