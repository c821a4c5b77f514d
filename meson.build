project('callsift', 'cpp',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib'])

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('callsift runs on Linux on x86-64 only')
endif

add_project_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion',
  '-Wno-missing-field-initializers', language: 'cpp')
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all',
    '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
endif

root = include_directories('.')
fmt = dependency('fmt')
json = dependency('nlohmann_json')
threads = dependency('threads')
zydis = meson.get_compiler('cpp').find_library('Zydis')

subdir('model')
subdir('formats')
subdir('symbolizer')
subdir('unwinder')
subdir('cpython')
subdir('profiler')

callsift = executable('callsift', 'profiler/cli/main.cpp',
  cpp_args: '-DCALLSIFT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cli,
  install: true)

agent = shared_library('callsift', agent_sources,
  link_whole: handler,
  link_args: agent_link_arguments,
  link_depends: agent_versions,
  kwargs: agent_settings,
  install: true)

subdir('include')
subdir('manual')
subdir('examples')

if get_option('tests')
  subdir('tests')
endif
if get_option('tests') or get_option('fuzzers')
  subdir('tests/fuzz')
endif
