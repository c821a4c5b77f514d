protocol_sources = files('descriptors.cpp', 'entry.cpp', 'handshake.cpp', 'session_text.cpp',
  'shared_file.cpp')

protocol = declare_dependency(
  link_with: static_library('protocol', protocol_sources, include_directories: root),
  include_directories: root)
