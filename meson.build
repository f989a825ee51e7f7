project(
  'perfstatd', 'c',
  version: '0.1.0',
  meson_version: '>= 0.56',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
if cc.sizeof('void *') < 8
  error('perfstatd needs a 64-bit machine: its totals have 128 bits')
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVERSION="@0@"'.format(meson.project_version()),
  '-DEMBED_ROOT="@0@"'.format(meson.project_source_root()),
  '-DEMBED_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wno-format-nonliteral', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
    '-Wundef', '-fstack-protector-strong', '-fno-strict-aliasing', '-fno-omit-frame-pointer',
  ),
  language: 'c',
)
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

threads = dependency('threads')
jansson = dependency('jansson', version: '>= 2.11')
libsystemd = dependency('libsystemd', version: '>= 247')
includes = include_directories('.', 'daemon')

subdir('common')
subdir('web')
subdir('daemon')

perfstatd = executable('perfstatd', daemon_sources, dependencies: daemon_libraries, install: true)
executable('perfstatd-opener', opener_sources, dependencies: opener, install: true, install_dir: get_option('libexecdir'))

subdir('cli')
subdir('config')
subdir('systemd')
subdir('docs/man')
subdir('tests/unit')
subdir('tests/failing')
subdir('tests/fuzz')
subdir('tests/workloads')
subdir('bench')

install_data(presets, install_dir: get_option('datadir') / 'perfstatd' / 'presets')
