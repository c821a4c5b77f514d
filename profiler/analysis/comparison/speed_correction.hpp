// Takes out of a comparison what the CPU's own speed did to the runs. docs/gate.md has the method.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

struct SpeedCorrection {
  // One for each run: those before, then those after. The mean CPU time before stays as it is.
  std::vector<double> cpu_factors;
  std::vector<double> wall_factors;
  double doubt = 0;  // the standard error that this adds to a change, as a share of the cost
  double range = 1;  // how many times slower the CPU was in its slowest run than in its fastest
};

/// None if the speed was steady or is not known, or if the program may have changed it itself.
std::optional<SpeedCorrection> speed_correction(std::span<const Profile> before,
                                                std::span<const Profile> after);

}  // namespace callsift
