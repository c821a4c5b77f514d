test('formats',
  executable('formats_test',
    'export_test.cpp',
    'note_entries_test.cpp',
    'recording_damage_test.cpp',
    'recording_test.cpp',
    cpp_args: '-DGOLDEN_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/golden'),
    dependencies: [formats, gtest]),
  protocol: 'gtest', timeout: 300)

# Writes the pages of tests/end_to_end/views/test_html_page_kinds.py.
executable('write_page', 'write_page.cpp', dependencies: formats)
