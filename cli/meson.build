perfstatctl = executable(
  'perfstatctl',
  files(
    'analysis.c', 'branches.c', 'change.c', 'client.c', 'command.c', 'counts.c', 'counts_table.c', 'events.c',
    'format.c', 'help.c', 'input.c', 'known_work.c', 'main.c', 'memory.c', 'options.c', 'output.c', 'pause.c',
    'probes.c', 'profiles.c', 'report.c', 'rules.c', 'selftest.c', 'stat.c', 'status.c', 'sum.c', 'table.c',
    'units_table.c', 'verbs.c', 'web.c',
  ),
  dependencies: core,
  # For selftest to find its own workload, also when stripped.
  link_args: cc.get_supported_link_arguments('-Wl,--export-dynamic-symbol=known_spin'),
  install: true,
)

# Meson builds a program in the directory that declares it. The link puts this one beside perfstatd.
run_command('ln', '-sf', 'cli/perfstatctl', meson.project_build_root() / 'perfstatctl', check: true)

install_data(
  'perfstatctl.bash',
  rename: 'perfstatctl',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
