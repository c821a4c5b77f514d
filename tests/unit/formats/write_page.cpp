// Writes the kinds of page that `export` does not, for the browser tests.
// Usage: write_page speed-up
//        write_page costs|shares SIGNIFICANT_NAME AFTER BEFORE...
#include <iostream>

#include "formats/html/writer.hpp"
#include "formats/recording/reader.hpp"

int main(int argc, char** argv) try {
  using namespace callsift;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "speed-up") {
    write_html(HtmlSpeedUp{.title = "solver </script>\xff",
                           .points = {{1, 1, 1, 1}, {2, 1.8, 1.7, 1.9}, {4, 3, 2.6, 3.3}},
                           .tables = {{"Functions that lose the most",
                                       {"Lost", "Function"},
                                       {{"1.20 s", "<b>dot</b>"}, {"4.0 ms", "line\nbreak"}}}},
                           .notes = {"There are more threads than CPUs."}},
               std::cout);
    return 0;
  }
  std::vector<Profile> profiles;
  for (const std::string& path : std::span(words).subspan(2)) {
    profiles.push_back(read_recording(path, SampleDetail::merged));
  }
  write_html(HtmlComparison{.before = std::span(profiles).subspan(1),
                            .after = std::span(profiles).first(1),
                            .title = "before → after",
                            .normalize = words.at(0) == "shares",
                            .significant = {words.at(1)}},
             std::cout);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
