#include "formats/callgrind/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "formats/callgrind/names.hpp"
#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

constexpr std::string_view kNoteLabel = "Note: ";

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trimmed(text.substr(word.size()));
  return word;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) words.push_back(take_word(text));
  return words;
}

bool is_cost_line(std::string_view line) { return line.find_first_of("0123456789+-*") == 0; }

/// Xdebug puts a row of `=` signs before each run that it appends to a file.
bool is_comment(std::string_view line) { return line.starts_with('#') || line.starts_with("===="); }

class Reader {
 public:
  Reader(std::string_view text, std::string_view name, std::string_view event)
      : lines_(text, name), profile_(imported_profile({})), event_(event) {
    profile_.run.stacks = false;
  }

  Profile read() && {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (is_comment(*line)) continue;
      if (is_cost_line(*line)) {
        add_self_cost(read_cost(*line));
        continue;
      }
      const std::size_t mark = line->find_first_of("=:");
      if (mark == line->npos) lines_.reject("expected 'key: value', 'key=name' or a cost");
      const auto read_line = (*line)[mark] == '=' ? &Reader::read_context : &Reader::read_header;
      (this->*read_line)(line->substr(0, mark), trimmed(line->substr(mark + 1)));
    }
    if (events_.empty()) lines_.reject("the file ends without an 'events:' line");
    note_missing_lines();
    add_unlisted_cost();
    for (const auto& [key, call] : calls_) profile_.calls.push_back(call);
    import_.metric = imported_metric(event_, event_);
    profile_.import = std::move(import_);
    return std::move(profile_);
  }

 private:
  std::uint64_t number(std::string_view word) const {
    const bool hexadecimal = word.starts_with("0x");
    if (hexadecimal) word.remove_prefix(2);
    std::uint64_t value = 0;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, value, hexadecimal ? 16 : 10);
    if (error != std::errc() || stop != end) lines_.reject("expected a whole number of 64 bits");
    return value;
  }

  void read_header(std::string_view key, std::string_view value) {
    if (key == "events") {
      choose_event(words_of(value));
      part_has_costs_ = false;
    } else if (key == "positions") {
      position_names_ = words_of(value);
      if (position_names_.size() > positions_.size()) lines_.reject("too many kinds of position");
    } else if (key == "cmd") {
      const std::vector<std::string_view> words = words_of(value);
      profile_.run.command.assign(words.begin(), words.end());
    } else if (key == "creator") {
      is_ours_ = value == "callsift";
      promises_end_ = value.starts_with("xdebug") || value.starts_with("callgrind-");
    } else if (key == "desc" && is_ours_ && value.starts_with(kNoteLabel)) {
      profile_.notes.push_back(note_from_sentence(std::string(value.substr(kNoteLabel.size()))));
    } else if (key == "desc" && is_ours_ && take_word(value) == "Sampling:") {
      profile_.run.frequency_hz = static_cast<std::uint32_t>(number(take_word(value)));
    } else if (key == "totals" || key == "summary") {
      std::uint64_t& stated = key == "totals" ? totals_ : summaries_;
      if (!events_.empty()) stated += chosen_cost(value);
      has_end_ = part_has_costs_ || key == "totals";
    }
  }

  void choose_event(std::vector<std::string_view> events) {
    if (events.empty()) lines_.reject("no event is named");
    events_ = std::move(events);
    if (event_.empty()) event_ = events_.front();
    column_ = std::ranges::find(events_, event_) - events_.begin();
    if (column_ == events_.size()) {
      lines_.reject(fmt::format("there is no event '{}' (choose one of {})", event_,
                                fmt::join(events_, ", ")));
    }
    import_.events.assign(events_.begin(), events_.end());
  }

  void read_context(std::string_view key, std::string_view value) {
    if (key == "ob") {
      module_ = names_.module(value);
    } else if (key == "fl" || key == "fi" || key == "fe") {
      file_ = names_.file(value);
      if (key == "fl") home_ = file_;
    } else if (key == "fn") {
      const std::string_view name = names_.function_name(value);
      function_ = is_ours_ && name == "[all]" ? kNone : names_.function(module_, home_, name);
      file_ = home_;
    } else if (key == "cob") {
      callee_.module = names_.module(value);
    } else if (key == "cfi" || key == "cfl") {
      callee_.file = names_.file(value);
    } else if (key == "cfn") {
      callee_.name = names_.function_name(value);
    } else if (key == "calls") {
      read_call(value);
    } else if (key == "jfi") {
      names_.file(value);  // it may give an ID
    } else if (key == "jfn" || key == "frfn") {
      names_.function_name(value);
    } else if (key != "jump" && key != "jcnd" && key != "rec") {
      lines_.reject(fmt::format("'{}=' is not part of the callgrind format", key.substr(0, 20)));
    }
  }

  std::uint64_t chosen_cost(std::string_view costs) const {
    std::uint64_t chosen = 0;  // costs left off the end are zero
    for (std::size_t column = 0; !costs.empty(); ++column) {
      if (column == events_.size()) lines_.reject("there are more costs than events");
      const std::string_view word = take_word(costs);
      if (word == ".") continue;
      if (column == column_) {
        chosen = number(word);
      } else {
        number(word.substr(word.starts_with('-') ? 1 : 0));  // Xdebug 2 counts freed memory
      }
    }
    return chosen;
  }

  struct Position {
    std::uint64_t address = 0;
    std::uint32_t line = 0;
  };
  using Positions = std::array<std::uint64_t, 3>;

  Position take_position(std::string_view& text, Positions& last) const {
    Position position;
    for (std::size_t index = 0; index < position_names_.size(); ++index) {
      const std::string_view word = take_word(text);
      if (word.starts_with('+')) {
        last[index] += number(word.substr(1));
      } else if (word.starts_with('-')) {
        last[index] -= number(word.substr(1));
      } else if (word != "*") {
        last[index] = number(word);
      }
      if (position_names_[index] == "instr") position.address = last[index];
      if (position_names_[index] == "line") position.line = static_cast<std::uint32_t>(last[index]);
    }
    return position;
  }

  std::uint64_t read_cost(std::string_view line) {
    if (events_.empty()) lines_.reject("a cost comes before the 'events:' line");
    if (!function_) lines_.reject("a cost comes before any 'fn=' line");
    // Xdebug 2 states its summary just before the costs of the last function.
    if (!std::exchange(part_has_costs_, true)) has_end_ = false;
    at_ = take_position(line, positions_);
    return chosen_cost(line);
  }

  void add_self_cost(std::uint64_t cost) {
    if (cost == 0) return;
    if (cost >= kMostImportedCost - sum_) lines_.reject("the costs add up to too much");
    if (function_ == kNone) lines_.reject("the root has a cost of its own");
    sum_ += cost;
    const SourceFrame frame{function_.value_or(kNone), file_, at_.line};
    const auto [known, is_new] = samples_.try_emplace(
        {frame.function, frame.file, frame.line, at_.address}, profile_.samples.size());
    const std::uint32_t id = known->second;  // of the sample, its stack and its location alike
    if (is_new) {
      profile_.locations.push_back({.module = module_, .address = at_.address, .frames = {frame}});
      profile_.stacks.push_back({kNone, id});
      profile_.samples.push_back({.thread = 0,
                                  .stack = id,
                                  .count = 0,
                                  .state = State::counted,
                                  .end = StackEnd::not_walked});
    }
    profile_.samples[id].weight += cost * kImportedWeight;
  }

  void note_missing_lines() {
    const std::uint64_t stated = has_end_ ? totals_ : std::max(totals_, summaries_);
    if (stated > sum_) {
      profile_.notes.push_back(
          make_note("text_cut_short",
                    make_note("lines_missing", "", std::to_string(stated), std::to_string(sum_))));
    } else if (promises_end_ && !has_end_) {
      profile_.notes.push_back(make_note("text_cut_short", make_note("total_missing")));
    }
  }

  /// A summary may exceed the lines by design, and is the whole that other readers show.
  void add_unlisted_cost() {
    const std::uint64_t stated = std::max(totals_, summaries_);
    if (stated <= sum_) return;
    module_ = file_ = kNone;
    at_ = {};
    function_ = names_.function(kNone, kNone, kUnplacedLabel);
    add_self_cost(stated - sum_);
  }

  void read_call(std::string_view value) {
    if (callee_.name.empty()) lines_.reject("a call comes before any 'cfn=' line");
    const std::uint64_t count = number(take_word(value));
    const FunctionId callee = names_.function(callee_.module.value_or(module_),
                                              callee_.file.value_or(file_), callee_.name);
    callee_ = {.name = callee_.name};
    // A target is relative to the last cost line, and does not move it. Some tools give none.
    if (Positions target = positions_; words_of(value).size() >= position_names_.size()) {
      profile_.functions[callee].line = take_position(value, target).line;
    }
    const std::optional<std::string_view> line = lines_.next();
    if (!line || !is_cost_line(*line)) lines_.reject("expected the cost of a call after 'calls='");
    const std::uint64_t cost = read_cost(*line);
    const SourceFrame site{function_.value_or(kNone), file_, at_.line};
    StatedCall& call = calls_[{site.function, site.file, site.line, at_.address, callee}];
    call = {site, at_.address, callee, call.count + count,
            std::min(call.cost + std::min(cost, kMostImportedCost), kMostImportedCost)};
  }

  TextLines lines_;
  Profile profile_;
  std::string event_;
  Import import_{.format = ImportFormat::callgrind};
  CallgrindNames names_{profile_, lines_};
  bool is_ours_ = false;
  bool promises_end_ = false;  // its writer always states a total after the costs
  bool part_has_costs_ = false;
  bool has_end_ = false;  // the last part has such a total
  std::vector<std::string_view> events_;
  std::size_t column_ = 0;
  std::vector<std::string_view> position_names_ = {"line"};
  Positions positions_{};
  Position at_;
  ModuleId module_ = kNone;
  FileId home_ = kNone;  // the function's file
  FileId file_ = kNone;  // the line's
  std::optional<FunctionId> function_;
  struct {
    std::optional<ModuleId> module;
    std::optional<FileId> file;
    std::string_view name;
  } callee_;
  std::uint64_t sum_ = 0, totals_ = 0, summaries_ = 0;
  std::map<std::tuple<FunctionId, FileId, std::uint32_t, std::uint64_t>, std::uint32_t> samples_;
  std::map<std::tuple<FunctionId, FileId, std::uint32_t, std::uint64_t, FunctionId>, StatedCall>
      calls_;
};

}  // namespace

bool is_callgrind(std::string_view text) {
  constexpr std::array kOpenings = {"# callgrind format",
                                    "version:",
                                    "creator:",
                                    "pid:",
                                    "thread:",
                                    "part:",
                                    "cmd:",
                                    "desc:",
                                    "event:",
                                    "events:",
                                    "positions:"};
  TextLines lines(text, "");
  while (const std::optional<std::string_view> line = lines.next()) {
    const auto opens = [&](std::string_view opening) {
      // The frames `event::wait` and `thread:1;main` open a folded file.
      const std::string_view rest = line->substr(std::min(line->size(), opening.size()));
      return line->starts_with(opening) && !rest.starts_with(':') &&
             (rest.starts_with(' ') || rest.find(';') == rest.npos);
    };
    if (std::ranges::any_of(kOpenings, opens)) return true;
    if (!is_comment(*line)) break;
  }
  return false;
}

Profile read_callgrind(std::string_view text, std::string_view name, std::string_view event) {
  return Reader(text, name, event).read();
}

}  // namespace callsift
