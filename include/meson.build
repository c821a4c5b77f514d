install_headers('callsift.h')

# There is nothing to link, so the file gives only the header's folder.
import('pkgconfig').generate(
  name: 'callsift',
  description: 'Marks regions of a program for the callsift profiler to time',
  version: meson.project_version())
