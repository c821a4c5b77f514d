protocol_sources = files('descriptors.cpp', 'entry.cpp', 'handshake.cpp')

protocol = declare_dependency(
  link_with: static_library('protocol', protocol_sources, include_directories: root),
  include_directories: root)
