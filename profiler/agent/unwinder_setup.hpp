// What the unwinder needs done once, outside any signal handler.
#pragma once

namespace callsift::agent {

/// Enters the modules that are loaded now in the table, and tells the recorder of them.
void register_startup_modules();

/// Loads libunwind, and sets `process.can_unwind` if that worked.
void prepare_unwinding();

}  // namespace callsift::agent
