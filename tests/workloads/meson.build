# Sanitizers would add threads, page faults and instructions to the work that the tests count.
foreach name : ['workload', 'hold-counters', 'branchy', 'single-step', 'touch']
  executable(
    name,
    name + '.c',
    c_args: ['-D_GNU_SOURCE', '-fno-sanitize=all'],
    link_args: ['-fno-sanitize=all'],
    include_directories: includes,
    dependencies: dependency('threads'),
  )
endforeach

executable(
  'split',
  'split.c',
  c_args: ['-O0', '-fno-sanitize=all', '-fno-stack-protector', '-fno-omit-frame-pointer'],
  link_args: ['-fno-sanitize=all'],
  dependencies: dependency('threads'),
)
