// Before glibc 2.34, code may test a weak reference, such as `if (pthread_create)`, to learn
// whether libpthread is there, and then call the rest of it. Our wrappers must not make the answer
// yes.
#pragma once

namespace callsift::agent {

/// At start-up. Sets to null each weak reference that found a wrapper with nothing behind it.
void withdraw_idle_wrappers();

}  // namespace callsift::agent
