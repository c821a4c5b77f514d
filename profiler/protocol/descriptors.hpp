// Lets a helper process drop the descriptors that it inherited, so that it holds no pipe open.
#pragma once

namespace callsift::protocol {

/// Closes `first` and all above it. Needs no allocation, and little stack.
void close_descriptors_from(int first);

}  // namespace callsift::protocol
