served = declare_dependency(sources: 'served.c', dependencies: rig)
control = declare_dependency(
  sources: files('../../daemon/control/methods.c', '../../daemon/control/varlink_call.c'),
  dependencies: served,
)
disarmed_opener = declare_dependency(link_args: '-Wl,--wrap=syscall,--wrap=bpf_object__load', dependencies: opener)

# ./dev test fuzz links these with libFuzzer. Any other build only compiles them.
foreach name, parts : {
  'configuration': core, 'elf': core, 'filter': core, 'maps': core, 'opener': disarmed_opener, 'query': served,
  'recording': core, 'records': core, 'varlink': control,
}
  source = 'fuzz_@0@.c'.format(name)
  if get_option('c_args').contains('-fsanitize=fuzzer-no-link')
    executable('fuzz_' + name, source, 'fuzzing.c', dependencies: parts, link_args: '-fsanitize=fuzzer')
  elif get_option('werror')
    static_library('fuzz_' + name, source, 'fuzzing.c', dependencies: parts)
  endif
endforeach
