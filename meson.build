# Builds and installs the same files as CMakeLists.txt. The tests are built by CMake alone.
project('tensorbuf', 'cpp',
  version: run_command('sed', '-nE', 's/^ *TB_VERSION_[A-Z]+ = ([0-9]+),$/\\1/p',
    files('include/tensorbuf/version.h'), check: true).stdout().strip().replace('\n', '.'),
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=2'],
)
cpp = meson.get_compiler('cpp')

# Dependencies

# The source archive of a release brings the header-only libraries along.
third_party = include_directories(import('fs').is_dir('third_party') ? 'third_party' : [], is_system: true)
foreach header, package : {
  'hwy/highway.h': 'libhwy-dev',
  'rapidjson/reader.h': 'rapidjson-dev',
  'protozero/pbf_reader.hpp': 'libprotozero-dev',
  'flatbuffers/flatbuffers.h': 'libflatbuffers-dev',
  'zlib.h': 'zlib1g-dev',
}
  if not cpp.has_header(header, include_directories: third_party)
    error(f'tensorbuf needs @header@: install @package@ (Debian, Ubuntu) or its equivalent,',
      'or add its folder to CPPFLAGS with -isystem.')
  endif
endforeach

# What depends on the operating system. cmake/system.cmake has the same, with the reasons.

is_windows = host_machine.system() == 'windows'
export_list = meson.current_source_dir() / 'capi/tensorbuf.' + (is_windows ? 'def' : 'map')
dependencies = [is_windows ? cpp.find_library('z', static: true) : cpp.find_library('z')]
if is_windows
  other_systems = ['linux', 'macos', 'posix']
  foreach name : ['synchronization', 'advapi32', 'ntdll']
    dependencies += cpp.find_library(name)
  endforeach
  static_libs = '-lz -lstdc++ -lpthread -lsynchronization -ladvapi32 -lntdll'
  shared_name = 'tensorbuf.dll'
  system_flags = ['-DNOMINMAX', '-DWIN32_LEAN_AND_MEAN', '-D_WIN32_WINNT=0x0A00']
  system_flags += cpp.get_id() == 'gcc' ? '-Wa,-muse-unaligned-vector-move' : []
  link_flags = [export_list, '-static', '-Wl,--gc-sections']
elif host_machine.system() == 'darwin'
  other_systems = ['linux', 'windows']
  static_libs = '-lz -lc++'
  shared_name = 'libtensorbuf.1.dylib'
  system_flags = []
  link_flags = ['-Wl,-dead_strip']
else
  other_systems = ['macos', 'windows']
  dependencies += [dependency('threads'), dependency('dl')]
  static_libs = '-lz -lstdc++ -lm -lpthread -ldl'
  shared_name = 'libtensorbuf.so.1'
  system_flags = ['-fno-semantic-interposition', '-fno-plt', '-fdata-sections']
  link_flags = [
    f'-Wl,--version-script=@export_list@',
    '-Wl,-Bsymbolic,--gc-sections,--as-needed,-z,nodelete,-z,now',
  ]
endif
if cpp.get_define('__GLIBCXX__', prefix: '#include <version>') != ''
  link_flags += [
    '-static-libstdc++', '-Wl,--wrap=__cxa_get_globals,--wrap=__cxa_get_globals_fast',
    '-Wl,--wrap=_ZN9__gnu_cxx27__verbose_terminate_handlerEv',
  ]
endif

# Libraries

# Code that mostly walks headers or waits for the system is kept small, and only code that
# allocates, or loops over elements, gets -O3. CMakeLists.txt has the same lists.
small_folders = ['core/devices', 'core/formats']
foreach system : ['linux', 'macos', 'posix', 'windows']
  small_folders += 'core/os' / system
endforeach
foreach format : ['npy', 'npz', 'onnx', 'pytorch', 'shards', 'tflite', 'zip']
  small_folders += 'core/formats' / format
endforeach
fast_folders = ['capi', 'core/base', 'core/memory', 'core/formats/common']
sources = {'baseline': [], 'plain': [], 'small': [], 'vector': []}
foreach line : import('fs').read('sources.txt').split('\n')
  if line != '' and not line.startswith('#') and line.split('/').get(2, '') not in other_systems
    target = line.contains('/simd/vector/') ? 'vector' : 'baseline'
    if import('fs').parent(line) in small_folders
      target = 'small'
    elif not line.startswith('core/kernels/') and import('fs').parent(line) not in fast_folders
      target = 'plain'
    endif
    sources += {target: sources[target] + line}
  endif
endforeach

flags = ['-Wshadow', '-ffunction-sections', '-ffp-contract=off'] + system_flags
is_release = get_option('buildtype') == 'release'
target_flags = {'baseline': [], 'plain': is_release ? ['-O2'] : [], 'small': is_release ? ['-Os'] : []}
foreach line : import('fs').read('core/kernels/simd/instruction_sets.txt').split('\n')
  row = line.split()
  if not line.startswith('#') and row.get(1, '') == host_machine.cpu_family()
    row_flags = ['-DTB_ISA=' + row[0], '-DTB_HIGHWAY_TARGET=' + row[2]]
    foreach i : range(3, row.length())
      row_flags += row[i]
    endforeach
    target_flags += {row[0]: row_flags}
  endif
endforeach

# Compiled once for both libraries.
include = include_directories('include')
objects = []
foreach target, extra_flags : target_flags
  objects += static_library(target, sources.get(target, sources['vector']),
    cpp_args: flags + extra_flags,
    dependencies: dependencies,
    gnu_symbol_visibility: 'inlineshidden',
    include_directories: [include, third_party],
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach

shared_options = is_windows ? {'name_prefix': ''} : {'soversion': '1'}
shared = shared_library('tensorbuf',
  objects: objects,
  dependencies: dependencies,
  link_args: link_flags,
  link_depends: export_list,
  install: true,
  kwargs: shared_options,
)
static = static_library('tensorbuf', objects: objects, dependencies: dependencies, install: true)

# For projects that have tensorbuf as a subproject. The first is for those that ask for neither kind.
prefers_static = get_option('default_library') == 'static'
foreach is_static : [prefers_static, not prefers_static]
  meson.override_dependency('tensorbuf', declare_dependency(
    include_directories: include,
    link_with: is_static ? static : shared,
    link_args: is_static ? static_libs.split() : [],
  ), static: is_static)
endforeach

# Headers

install_subdir('include/tensorbuf', install_dir: get_option('includedir'))

# Package files, from the templates that CMake fills too

# The way from libdir to includedir; fs.relative_to would need Meson 1.3.
from = (get_option('prefix') / get_option('libdir')).split('/')
to = (get_option('prefix') / get_option('includedir')).split('/')
up = []
down = []
foreach i : range(from.length() + to.length())
  if up.length() + down.length() > 0 or from.get(i, '') != to.get(i, '')
    up += i < from.length() ? '..' : []
    down += to.get(i, [])
  endif
endforeach

foreach name, folder : {
  'tensorbuf.pc': 'pkgconfig',
  'tensorbuf-config.cmake': 'cmake/tensorbuf',
  'tensorbuf-config-version.cmake': 'cmake/tensorbuf',
}
  configure_file(
    input: f'cmake/@name@.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'shared_name': shared_name,
      'static_libs': static_libs,
      'includedir_from_libdir': '/'.join(up + down),
    },
    install_dir: get_option('libdir') / folder,
  )
endforeach
