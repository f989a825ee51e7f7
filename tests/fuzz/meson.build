# ./dev test fuzz links these with libFuzzer. Any other build only compiles them.
foreach name : ['configuration', 'elf', 'filter', 'recording', 'records']
  source = 'fuzz_@0@.c'.format(name)
  if get_option('c_args').contains('-fsanitize=fuzzer-no-link')
    executable('fuzz_' + name, source, 'fuzzing.c', dependencies: core, link_args: '-fsanitize=fuzzer')
  elif get_option('werror')
    static_library('fuzz_' + name, source, 'fuzzing.c', dependencies: core)
  endif
endforeach
