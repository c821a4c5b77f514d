// Makes the long names of C++ and Rust templates readable.
#pragma once

#include <string>
#include <string_view>

namespace callsift {

/// A name of ordinary length comes back whole. A longer one loses what its brackets hold, the most
/// deeply nested first, until it is of that length: `Mesh<…>::refine(std::vector<…>&)`.
std::string short_name(std::string_view name);

/// Without return type, template arguments and parameters: `Mesh::refine`.
std::string bare_name(std::string_view name);

}  // namespace callsift
