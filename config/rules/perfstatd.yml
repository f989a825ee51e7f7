# Recording and alert rules for hosts with the built-in presets. The dashboard's units and pods need them.
# They load as they are on any CPU. For the other derived metrics, see "perfstatctl rules".
groups:
  - name: perfstatd
    rules:
      - record: instance:perf_ipc:rate5m
        expr: >-
          sum by (job, instance) (rate(perf_instructions_total[5m]))
          / (sum by (job, instance) (rate(perf_cycles_total[5m])) > 0)

      - record: sampler:perf_samples_lost:ratio_rate5m
        expr: >-
          sum by (job, instance, sampler) (rate(perf_samples_lost_total[5m]))
          / (sum by (job, instance, sampler) (rate(perf_samples_lost_total[5m]) + rate(perf_samples_total[5m])) > 0)

      # One group alone, since another may count the same cgroups.
      - record: cgroup:perf_busy_cpus:rate5m
        expr: >-
          sum by (job, instance, cgroup, unit, pod_uid)
          (rate(perf_cgroup_cpu_clock_seconds_total{group="preset-units", cgroup!="idle"}[5m]))

      - record: cgroup:perf_ipc:rate5m
        expr: >-
          sum by (job, instance, cgroup, unit, pod_uid)
          (rate(perf_cgroup_instructions_total{group="preset-units", cgroup!="idle"}[5m]))
          / (sum by (job, instance, cgroup, unit, pod_uid)
          (rate(perf_cgroup_cycles_total{group="preset-units"}[5m])) > 0)

      # From kube-state-metrics. One series for each UID, however many replicas of it are scraped.
      - record: pod_uid:kube_pod_info:max
        expr: >-
          topk by (pod_uid) (1, max by (pod_uid, namespace, pod)
          (label_replace(kube_pod_info{uid!=""}, "pod_uid", "$1", "uid", "(.+)")))

      # A pod that kube_pod_info lacks stays, with its UID alone.
      - record: pod:perf_busy_cpus:rate5m
        expr: >-
          sum by (job, instance, pod_uid) (cgroup:perf_busy_cpus:rate5m{pod_uid!=""})
          * on (pod_uid) group_left (namespace, pod) pod_uid:kube_pod_info:max
          or on (job, instance, pod_uid)
          sum by (job, instance, pod_uid) (cgroup:perf_busy_cpus:rate5m{pod_uid!=""})

      # The last factor is 1, and brings the names.
      - record: pod:perf_ipc:rate5m
        expr: >-
          sum by (job, instance, pod_uid) (rate(perf_cgroup_instructions_total{group="preset-units"}[5m]))
          / (sum by (job, instance, pod_uid) (rate(perf_cgroup_cycles_total{group="preset-units"}[5m])) > 0)
          * on (job, instance, pod_uid) group_left (namespace, pod) (pod:perf_busy_cpus:rate5m >= bool 0)

      - alert: PerfstatdLowCoverage
        expr: >-
          avg_over_time(perfstatd_group_coverage_ratio[5m]) < 0.25
          and on (job, instance, group) perfstatd_group_state{state=~"counting|starved"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.group }} on {{ $labels.instance }} counts {{ $value | humanizePercentage }} of the time
          description: Its counts are rough or absent. Count fewer hardware events, or stop the tool that has the PMU.

      - alert: PerfstatdLostSamples
        expr: sampler:perf_samples_lost:ratio_rate5m > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.sampler }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }} of its samples
          description: Its profiles may be skewed. Lower its Frequency=, or let its rings lock more memory.

      # What a machine lacks of the optional presets is "disabled", and raises nothing.
      - alert: PerfstatdGroupFailed
        expr: perfstatd_group_state{state=~"failed|invalid"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} on {{ $labels.instance }} is {{ $labels.state }}"
          description: It counts nothing. "perfstatctl status" there has the reason and the remedy.

      # The earlier hour is a ratio of sums, so its idle minutes weigh little.
      - alert: PerfstatdUnitIPCFell
        expr: >-
          cgroup:perf_ipc:rate5m{cgroup!="other"}
          / (sum by (job, instance, cgroup, unit, pod_uid)
          (rate(perf_cgroup_instructions_total{group="preset-units"}[1h] offset 30m))
          / sum by (job, instance, cgroup, unit, pod_uid)
          (rate(perf_cgroup_cycles_total{group="preset-units"}[1h] offset 30m))) < 0.7
          and cgroup:perf_busy_cpus:rate5m > 0.1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its earlier IPC
          description: Look for a deploy, a change in its work, or a noisy neighbour.
