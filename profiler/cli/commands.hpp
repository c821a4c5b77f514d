// The commands that main dispatches to. Each takes the words after its name, and returns the
// exit status.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace callsift {

inline constexpr int kFailureStatus = 2;

/// A failure with an exit status of its own. Any other exception gives kFailureStatus.
class ExitError : public std::runtime_error {
 public:
  ExitError(int status, const std::string& message) : runtime_error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

int run_record(const std::vector<std::string>& words);
int run_serve_preloaded(const std::vector<std::string>& words);
int run_control(const std::vector<std::string>& words);
int run_report(const std::vector<std::string>& words);
int run_annotate(const std::vector<std::string>& words);
int run_diff(const std::vector<std::string>& words);
int run_compare(const std::vector<std::string>& words);
int run_merge(const std::vector<std::string>& words);
int run_symbolize(const std::vector<std::string>& words);
int run_export(const std::vector<std::string>& words);
int run_stat(const std::vector<std::string>& words);
int run_overhead(const std::vector<std::string>& words);
int run_scale(const std::vector<std::string>& words);
int run_doctor(const std::vector<std::string>& words);

}  // namespace callsift
