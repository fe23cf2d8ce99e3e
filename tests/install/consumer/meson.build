# A project in C alone, with tensorbuf in its subprojects folder.
project('consumer', 'c', default_options: ['force_fallback_for=tensorbuf'])

executable('shared', 'main.c', dependencies: dependency('tensorbuf', version: '>=1.0'))
executable('static', 'main.c', dependencies: dependency('tensorbuf', static: true))
