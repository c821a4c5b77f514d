#include "profiler/recorder/sink/file_view.hpp"

#include <utility>

#include "profiler/recorder/sink/files/root.hpp"

namespace callsift {

FileView::FileView(pid_t pid) : pid_(pid), root_(Root::of(pid)) {
  if (!root_) root_ = Root::ours();
}

FileView::FileView(pid_t pid, const FileView& earlier)
    : pid_(pid), root_(earlier.root_), earlier_root_(earlier.earlier_root_) {
  std::shared_ptr<const Root> now = Root::of(pid);
  // The parent may have entered a chroot since its own view was taken.
  if (!now && earlier.pid_ != pid) now = Root::of(earlier.pid_);
  if (now && now != root_) earlier_root_ = std::exchange(root_, std::move(now));
}

}  // namespace callsift
