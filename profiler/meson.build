subdir('analysis')
subdir('recorder')
subdir('cli')
