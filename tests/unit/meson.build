rig = declare_dependency(
  link_whole: static_library('rig', 'rig.c', 'scripted_kernel.c', dependencies: core, build_by_default: false),
  include_directories: '.',
  dependencies: core,
)

cmocka = dependency('cmocka', required: false, disabler: true)
foreach name : meson.is_cross_build() ? [] : ['arithmetic', 'opening', 'cgroup_rows', 'parsing', 'presets', 'requests', 'sampling', 'simulation', 'store']
  test(
    name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [rig, cmocka], build_by_default: false),
    env: ['CMOCKA_MESSAGE_OUTPUT=TAP'],
    protocol: 'tap',
    timeout: 600,
  )
endforeach
