#include "formats/exports.hpp"

#include "formats/callgrind/writer.hpp"
#include "formats/firefox/writer.hpp"
#include "formats/folded/writer.hpp"
#include "formats/html/writer.hpp"
#include "formats/pprof/writer.hpp"

namespace callsift {
namespace {

void export_callgrind(const Profile& profile, const ExportOptions& options, std::ostream& out) {
  write_callgrind(
      profile, options.is_only_metric ? std::vector{options.metric} : separate_metrics_of(profile),
      out);
}

constexpr ExportFormat kFormats[] = {
    {"callgrind", {".callgrind"}, SampleDetail::merged, export_callgrind},
    {"folded", {".folded"}, SampleDetail::merged, write_folded},
    {"pprof", {".pprof", ".pb.gz"}, SampleDetail::merged, write_pprof, true},
    {"firefox", {".json", ".json.gz"}, SampleDetail::each, write_firefox},
    {"html", {".html", ".htm"}, SampleDetail::each, write_html},
};

}  // namespace

std::span<const ExportFormat> export_formats() { return kFormats; }

}  // namespace callsift
