core_libraries = [
  common,
  libsystemd,
  dependency('inih'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('liblzma'),
  dependency('libzstd'),
  cc.find_library('deflate', has_headers: 'libdeflate.h'),
  cc.find_library('iberty'),
  cc.find_library('resolv'),
  cc.find_library('dl', has_headers: 'perfmon/pfmlib.h'),
]

presets = files(
  '../config/presets/basic.conf',
  '../config/presets/branch.conf',
  '../config/presets/cache.conf',
  '../config/presets/memory.conf',
  '../config/presets/memory-bandwidth.conf',
  '../config/presets/node-exporter.conf',
  '../config/presets/power.conf',
  '../config/presets/profile.conf',
  '../config/presets/scheduler.conf',
  '../config/presets/tlb.conf',
  '../config/presets/topdown.conf',
  '../config/presets/units.conf',
)
# The compiler does not report what EMBED() reads, so this header changes when one of those files does.
embedded = custom_target(
  'embedded',
  input: [files('../config/default.conf'), presets],
  output: 'embedded.h',
  command: ['touch', '@OUTPUT@'],
)

# Every layer below the transports but kernel/, for which tests and benchmarks put in a scripted one.
core = declare_dependency(
  link_with: static_library(
    'core',
    embedded,
    files(
      'expr/filter.c', 'expr/formula.c', 'expr/scanner.c',
      'pmu/branch_filter.c', 'pmu/event.c', 'pmu/family.c', 'pmu/fields.c', 'pmu/generic.c', 'pmu/host.c',
      'pmu/machine.c', 'pmu/missing.c', 'pmu/problem.c', 'pmu/terms.c', 'pmu/topology.c', 'pmu/vendor.c',
      'settings/changes.c', 'settings/document.c', 'settings/edit.c', 'settings/faults.c', 'settings/keys.c',
      'settings/layer.c', 'settings/paths.c', 'settings/presets.c', 'settings/settings.c', 'settings/sources.c',
      'plan/binder.c', 'plan/bundles.c', 'plan/demand.c', 'plan/group_plan.c', 'plan/memory_plan.c',
      'plan/metric_set.c', 'plan/placement.c', 'plan/plan.c', 'plan/probe_plan.c', 'plan/sampler_plan.c',
      'symbol/binary.c', 'symbol/demangle.c', 'symbol/elf_file.c', 'symbol/elf_symbols.c', 'symbol/image.c',
      'symbol/jit_map.c', 'symbol/kallsyms.c', 'symbol/lines.c', 'symbol/plt.c', 'symbol/resolver.c',
      'symbol/sources.c', 'symbol/space.c', 'symbol/symbols.c',
      'count/attach.c', 'count/calibration.c', 'count/catalog.c', 'count/cgroup_rows.c', 'count/cgroup_tree.c',
      'count/counter.c', 'count/counting.c', 'count/describe.c', 'count/diagnose.c', 'count/group.c', 'count/meter.c',
      'count/opening.c', 'count/probe.c', 'count/probe_program.c', 'count/probing.c', 'count/status.c',
      'count/totals.c',
      'sample/accesses.c', 'sample/branch_type.c', 'sample/branches.c', 'sample/budget.c', 'sample/data_source.c',
      'sample/decoder.c', 'sample/inspector.c', 'sample/pool.c', 'sample/record.c', 'sample/recording.c',
      'sample/recording_header.c', 'sample/ring.c', 'sample/sampler.c', 'sample/sampling.c', 'sample/sideband.c',
      'sample/slice.c', 'sample/sorter.c', 'sample/stacks.c', 'sample/tap.c', 'sample/tasks.c', 'sample/track.c',
      'store/archive.c', 'store/collection.c', 'store/derived.c', 'store/extract.c', 'store/families.c',
      'store/frame.c', 'store/history.c', 'store/line_pruning.c', 'store/packing.c', 'store/replay.c', 'store/roster.c',
      'store/selection.c', 'store/store.c', 'store/thinning.c', 'store/track_limit.c', 'store/upkeep.c',
      'export/analysis.c', 'export/analyst.c', 'export/blocks.c', 'export/branch_report.c', 'export/cache_lines.c',
      'export/cgroup_metrics.c', 'export/data_object.c', 'export/derived_metrics.c', 'export/exposition.c',
      'export/folded.c', 'export/json_counts.c', 'export/json_parts.c', 'export/json_status.c',
      'export/memory_report.c', 'export/metrics.c', 'export/pgo.c', 'export/places.c', 'export/plan_report.c',
      'export/pprof.c', 'export/probes.c', 'export/profile.c', 'export/query.c', 'export/ranking.c', 'export/report.c',
      'export/row_labels.c', 'export/rules.c', 'export/sample_metrics.c', 'export/samples.c', 'export/self_metrics.c',
      'export/sharing.c', 'export/stacks_about.c', 'export/timeline.c', 'export/top.c', 'export/waiters.c',
    ),
    dependencies: core_libraries,
  ),
  dependencies: core_libraries,
)

libbpf = dependency('libbpf', version: '>= 1.0')
bpf_programs = []
foreach name : ['cgroups', 'probe']
  bpf_programs += custom_target(
    name + '_program',
    input: 'kernel/' + name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [
      find_program('clang', native: true), '--target=bpf', '-mcpu=v3', '-O2', '-g', '-Wall',
      '-I', meson.current_source_dir(), '-idirafter', libbpf.get_variable(pkgconfig: 'includedir'),
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
endforeach
embedded_bpf = custom_target(
  'embedded_bpf',
  input: bpf_programs,
  output: 'embedded_bpf.h',
  command: ['touch', '@OUTPUT@'],
)

opener_libraries = [core, libbpf, dependency('libcap', version: '>= 2.30')]
opener = declare_dependency(
  link_with: static_library(
    'opener',
    embedded_bpf,
    files(
      'kernel/message.c', 'kernel/opener.c', 'kernel/privileged_capabilities.c', 'kernel/privileged_events.c',
      'kernel/privileged_files.c', 'kernel/privileged_mappings.c', 'kernel/privileged_tasks.c',
      'kernel/privileged_bpf.c', 'kernel/privileged_tracefs.c',
    ),
    dependencies: opener_libraries,
  ),
  dependencies: opener_libraries,
)
opener_sources = files('opener_main.c')

embedded_page = custom_target(
  'embedded_page',
  input: page_files,
  output: 'embedded_page.h',
  command: ['touch', '@OUTPUT@'],
)

daemon_libraries = [
  opener,
  dependency('libmicrohttpd', version: '>= 0.9.71'),
  dependency('gnutls'),
]
daemon_sources = [embedded, embedded_page] + files(
  'kernel/descriptor.c', 'kernel/kernel.c', 'kernel/link.c',
  'http/access.c', 'http/page.c', 'http/reply.c', 'http/scrapes.c', 'http/server.c', 'http/transfers.c',
  'control/bus.c', 'control/bus_object.c', 'control/caller.c', 'control/methods.c', 'control/varlink.c',
  'control/varlink_call.c',
  'collector.c', 'commands.c', 'configuration.c', 'hotplug.c', 'journal.c', 'listeners.c', 'main.c', 'manager.c',
  'privileges.c', 'secrets.c', 'tending.c', 'ticker.c', 'transaction.c', 'usage.c',
)
