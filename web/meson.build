bundle = find_program('bundle')
page_libraries = custom_target(
  'page_libraries',
  input: ['package.json', 'package-lock.json', 'libraries.js'],
  output: ['libraries.js', 'libraries.css', 'page-licenses.txt'],
  command: [bundle, '--for-build', '@OUTDIR@'],
  install: true,
  install_dir: [false, false, get_option('datadir') / 'doc' / 'perfstatd'],
)
meson.add_dist_script(bundle, '--for-tarball')

page_files = [page_libraries] + files(
  'index.html', 'style.css', 'icon.svg', 'main.js', 'api.js', 'state.js', 'dom.js', 'format.js', 'chart.js', 'feed.js',
  'overview.js', 'heatmap.js', 'units.js', 'profile.js', 'stacks.js', 'flame.js', 'branches.js', 'memory.js',
  'status.js',
)
