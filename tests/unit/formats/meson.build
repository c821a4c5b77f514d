test('formats',
  executable('formats_test',
    'cancellation_stubs_test.cpp',
    'export_test.cpp',
    'printable_test.cpp',
    'recording_damage_test.cpp',
    'recording_test.cpp',
    'system_files_test.cpp',
    cpp_args: '-DGOLDEN_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/golden'),
    dependencies: [formats, gtest]),
  protocol: 'gtest')

# Writes the pages of tests/end_to_end/test_html_page_kinds.py.
executable('write_page', 'write_page.cpp', dependencies: formats)

# Only compiled here, so that they keep up with the code. The scripts beside them link and run them.
static_library('recording_reader_fuzz', '../../fuzz/recording_reader.cpp', dependencies: formats)
static_library('text_reader_fuzz', '../../fuzz/text_reader.cpp', dependencies: formats)
