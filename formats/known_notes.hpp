// The words by which a note is known for what it is. Released recordings hold them, so they stay.
#pragma once

#include <string>
#include <string_view>

namespace callsift {

// Each of these four means that some of the run is missing.
inline constexpr std::string_view kNoEndWords = "The recording has no end";
inline constexpr std::string_view kDamageWords = "Only the first part of the recording was read";
inline constexpr std::string_view kStoppedEarlyWords = "Recording stopped early";
inline constexpr std::string_view kCutTextWords = "it may be cut short";

inline constexpr std::string_view kFewSamplesWords = "Too few samples";

inline constexpr std::string_view kProgramWords = "The program";
inline constexpr std::string_view kChildWords = "The child";
inline constexpr std::string_view kKilledWords = "was killed by";

/// What notes have in common that say the same with other figures.
inline std::string without_figures(std::string note) {
  std::erase_if(note, [](char letter) { return letter >= '0' && letter <= '9'; });
  return note;
}

}  // namespace callsift
