data = get_option('datadir')

custom_target('manual',
  output: ['callsift.1', 'callsift.bash', '_callsift', 'callsift.fish'],
  command: [find_program('generate.py'), callsift, '@OUTPUT@'],
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  depend_files: ['completion.py', 'help_text.py', 'manual_page.py'],
  install: true,
  install_dir: [
    get_option('mandir') / 'man1',
    data / 'bash-completion/completions',
    data / 'zsh/site-functions',
    data / 'fish/vendor_completions.d',
  ])
