alias_target(
  'bench-programs',
  executable('bare', 'bare.c', dependencies: threads, build_by_default: false),
  executable('calls', 'calls.c', c_args: '-fno-omit-frame-pointer', build_by_default: false),
  executable('hits', 'hits.c', include_directories: includes, build_by_default: false),
  executable('skew', 'skew.c', include_directories: includes, dependencies: threads, build_by_default: false),
  executable('spin', 'spin.c', include_directories: includes, build_by_default: false),
  executable('switches', 'switches.c', build_by_default: false),
  executable('large_store', 'large_store.c', dependencies: rig, build_by_default: false),
)
