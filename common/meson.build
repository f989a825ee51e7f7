common_libraries = [jansson, threads, cc.find_library('unistring', has_headers: 'unistr.h')]

cc.has_header('xxhash.h', required: true)

common = declare_dependency(
  link_with: static_library(
    'common',
    files(
      'address.c', 'buffer.c', 'cgroup_path.c', 'cpu_mask.c', 'debug_files.c', 'dict.c', 'errand.c', 'error.c',
      'file.c', 'hash.c', 'json.c', 'log.c', 'maps.c', 'nearest.c', 'parse.c', 'string_list.c', 'text.c', 'thread.c',
      'unix_socket.c',
    ),
    include_directories: includes,
    dependencies: common_libraries,
  ),
  include_directories: includes,
  dependencies: common_libraries,
)
