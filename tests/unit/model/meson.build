test('model',
  executable('model_test',
    'cancellation_stubs_test.cpp',
    'note_test.cpp',
    'printable_test.cpp',
    'quantities_test.cpp',
    'system_files_test.cpp',
    dependencies: [model, gtest]),
  protocol: 'gtest', timeout: 300)
