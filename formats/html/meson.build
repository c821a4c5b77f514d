html_sources = [
  files('page_tables.cpp'),
  custom_target(
    output: 'page_text.cpp',
    input: [
      'page/page.html',
      'page/page.css',
      # Each module comes after those that it imports.
      'page/dom.js',
      'page/wording.js',
      'page/tooltip.js',
      'page/call_tree.js',
      'page/colours.js',
      'page/flame_layout.js',
      'page/flame_graph.js',
      'page/function_table.js',
      'page/function_detail.js',
      'page/explorer.js',
      'page/lanes.js',
      'page/timeline.js',
      'page/profile_page.js',
      'page/comparison_page.js',
      'page/speed_up_page.js',
      'page/main.js',
    ],
    command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@']),
]
