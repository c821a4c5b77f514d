qt = dependency('Qt5Core', required: false)
if qt.found()
  executable('qt_contention', 'qt_contention.cpp', cpp_args: '-fPIC', dependencies: qt.as_system())
endif
