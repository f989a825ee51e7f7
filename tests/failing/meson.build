wrapped = []
foreach name : [
  'malloc', 'calloc', 'realloc', 'reallocarray', 'strdup', 'strndup', 'vasprintf', 'mmap64', 'open64', 'openat64',
  'fdopendir', 'fstat64', 'read', 'pread64', 'write', 'fsync', 'renameat', 'ioctl', 'syscall', 'sendmsg', 'recvmsg',
  'recv', 'pthread_create', 'asprintf', 'send', 'socket', 'socketpair', 'bind', 'accept4', 'eventfd', 'timerfd_create',
  'epoll_create1', 'epoll_ctl', 'memfd_create', 'statx', 'fopen64', 'fork', '_exit',
]
  wrapped += '-Wl,--wrap=' + name
endforeach

executable(
  'perfstatd-failing',
  'failing.c',
  objects: perfstatd.extract_all_objects(recursive: false),
  dependencies: daemon_libraries,
  link_args: wrapped,
  build_by_default: not meson.is_cross_build(),
)
