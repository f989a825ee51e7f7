openapi: 3.1.0
info:
  title: perfstatd
  version: 0.1.0
  description: >-
    Linux performance counters and samples. Every path takes GET and HEAD, and none changes anything. Paths that name
    functions, files or processes need the token; with RequireToken=yes all data does. A number that was not measured
    is absent, and a zero is a true zero. Later versions may add members to any object.
servers:
  - url: http://127.0.0.1:10073
security: [{}, {token: []}]

paths:
  /:
    get:
      operationId: page
      summary: The web page; in a build without its libraries, a text that says so
      security: []
      responses:
        '200':
          description: OK
          content:
            text/html: {schema: {type: string}}
            text/plain: {schema: {type: string}}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus text, version 0.0.4, gzipped on request
      parameters:
        - $ref: '#/components/parameters/rollUp'
      responses:
        '200':
          description: OK
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: '#/components/responses/Error'}
  /healthz:
    get:
      operationId: health
      summary: Whether intervals still end; status 503 if not
      security: []
      responses:
        '200':
          description: OK
          content:
            text/plain: {schema: {const: "ok\n"}}
        default: {$ref: '#/components/responses/Error'}
  /v1/status:
    get:
      operationId: status
      summary: What counts, what does not, and the remedy
      parameters:
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Status'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/topology:
    get:
      operationId: topology
      summary: Where each CPU is
      parameters:
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Topology'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/events:
    get:
      operationId: events
      summary: The events that this machine has
      parameters:
        - $ref: '#/components/parameters/match'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Events'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/rules:
    get:
      operationId: rules
      summary: Prometheus recording rules for the derived metrics
      parameters:
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Rules'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/snapshot:
    get:
      operationId: snapshot
      summary: The last interval, or the last one in the range
      parameters:
        - $ref: '#/components/parameters/rollUp'
        - $ref: '#/components/parameters/group'
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Counts'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/summary:
    get:
      operationId: summary
      summary: The sum of all intervals, or of those in the range
      parameters:
        - $ref: '#/components/parameters/rollUp'
        - $ref: '#/components/parameters/group'
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/pretty'
        - $ref: '#/components/parameters/fresh'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Counts'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/intervals:
    get:
      operationId: intervals
      summary: The history, oldest first
      parameters:
        - $ref: '#/components/parameters/rollUp'
        - $ref: '#/components/parameters/group'
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/pretty'
        - $ref: '#/components/parameters/step'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Intervals'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/stream:
    get:
      operationId: stream
      summary: Each interval as it ends, as one Counts a line or an event
      parameters:
        - $ref: '#/components/parameters/rollUp'
        - $ref: '#/components/parameters/group'
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/x-ndjson: {schema: {$ref: '#/components/schemas/Counts'}}
            text/event-stream: {schema: {type: string}}
        default: {$ref: '#/components/responses/Error'}
  /v1/samples:
    get:
      operationId: samples
      summary: How many samples there are, and how many were lost
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Samples'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/timeline:
    get:
      operationId: timeline
      summary: The samples of each slice of time
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Timeline'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/top:
    get:
      operationId: top
      summary: Where the samples fell
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/sort'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/diff'
        - $ref: '#/components/parameters/base_from'
        - $ref: '#/components/parameters/base_to'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Top'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/profile:
    get:
      operationId: profile
      summary: Folded stacks, or gzipped pprof
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/profileFormat'
        - $ref: '#/components/parameters/weight'
      responses:
        '200':
          description: OK
          headers: {X-Perfstatd-About: {$ref: '#/components/headers/About'}}
          content:
            text/plain: {schema: {type: string}}
            application/octet-stream: {}
        default: {$ref: '#/components/responses/Error'}
  /debug/pprof/profile:
    get:
      operationId: pprof
      summary: Gzipped pprof; without a window, of the next 30 seconds
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/pprofFormat'
        - $ref: '#/components/parameters/weight'
      responses:
        '200':
          description: OK
          headers: {X-Perfstatd-About: {$ref: '#/components/headers/About'}}
          content:
            application/octet-stream: {}
            text/plain: {schema: {type: string}}
        default: {$ref: '#/components/responses/PprofError'}
  /v1/branches:
    get:
      operationId: branches
      summary: Types of branches, and the hottest and the most mispredicted
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Branches'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/blocks:
    get:
      operationId: blocks
      summary: The runs of code between branches
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/columns'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Blocks'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/pgo:
    get:
      operationId: pgo
      summary: One binary's profile for the compiler
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/pgoFormat'
        - $ref: '#/components/parameters/path'
        - $ref: '#/components/parameters/build_id'
      responses:
        '200':
          description: OK
          headers: {X-Perfstatd-About: {$ref: '#/components/headers/About'}}
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: '#/components/responses/Error'}
  /v1/memory:
    get:
      operationId: memory
      summary: Load latency by level and node, and who waits on what
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/waiter'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Memory'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/cachelines:
    get:
      operationId: cachelines
      summary: The cache lines that cores fight over
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/seconds'
        - $ref: '#/components/parameters/sampler'
        - $ref: '#/components/parameters/event'
        - $ref: '#/components/parameters/process'
        - $ref: '#/components/parameters/thread'
        - $ref: '#/components/parameters/unit'
        - $ref: '#/components/parameters/pod'
        - $ref: '#/components/parameters/cgroup'
        - $ref: '#/components/parameters/cpu'
        - $ref: '#/components/parameters/idle'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/pretty'
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/CacheLines'}}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: 'The text of /var/lib/perfstatd/token, or a line of TokenFile=.'}

  headers:
    About:
      description: What the profile covers.
      content:
        application/json: {schema: {$ref: '#/components/schemas/ProfileAbout'}}

  responses:
    Error:
      description: >-
        400 for a bad parameter or a report that is too large, 401 without the token, 403 for a foreign Host, 404 for
        an unknown group, sampler or binary, 500 for a failure, and 503 when too much is under way.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Error'}}
    PprofError:
      description: As Error, but in the text that pprof shows, except for 401 and 403.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Error'}}
        text/plain: {schema: {type: string}}

  parameters:
    rollUp:
      name: by
      in: query
      description: What each row is. The default is global, and in /metrics MetricsBy=. unit gives the same as global.
      schema: {enum: [cpu, core, socket, node, pmu, global, unit]}
    group:
      name: group
      in: query
      description: Names of groups or probes, with commas.
      schema: {type: string}
      example: preset-scheduler
    from:
      name: from
      in: query
      description: The start of the range.
      schema: {$ref: '#/components/schemas/Time'}
      example: -5min
    to:
      name: to
      in: query
      description: The end of the range.
      schema: {$ref: '#/components/schemas/Time'}
      example: -1ms
    since:
      name: since
      in: query
      description: since=5min is from=-5min.
      schema: {$ref: '#/components/schemas/Duration'}
      example: 5min
    step:
      name: step
      in: query
      description: Join intervals into spans of at least this length, less a twentieth. The last may be shorter.
      schema: {$ref: '#/components/schemas/Duration'}
      example: 10s
    fresh:
      name: fresh
      in: query
      description: Read the counters now, and include the interval that has not ended. Not with a range.
      schema: {type: boolean}
    match:
      name: match
      in: query
      description: A glob or a substring of a name or description. With it, the vendor's events are listed too.
      schema: {type: string, maxLength: 255}
      example: cache
    pretty:
      name: pretty
      in: query
      description: Indent the JSON. A stream ignores it.
      schema: {type: boolean}
    seconds:
      name: seconds
      in: query
      description: Wait, and take the next so many seconds. Not with a range.
      schema: {type: number, exclusiveMinimum: 0, maximum: 3600}
      example: 0.05
    sampler:
      name: sampler
      in: query
      description: Whose samples. The default is the first sampler that has any.
      schema: {type: string}
      example: preset-profile
    event:
      name: event
      in: query
      description: The samples of this event.
      schema: {type: string}
      example: cpu-clock
    process:
      name: process
      in: query
      description: A process's id or name.
      schema: {type: string}
      example: postgres
    thread:
      name: thread
      in: query
      description: A thread's id or name.
      schema: {type: string}
      example: '4211'
    unit:
      name: unit
      in: query
      description: A systemd unit.
      schema: {type: string}
      example: nginx.service
    pod:
      name: pod
      in: query
      description: A pod's UID.
      schema: {type: string}
      example: 0b0e4c5d-1111-2222-3333-444455556666
    cgroup:
      name: cgroup
      in: query
      description: A cgroup's path, with all below it.
      schema: {type: string, pattern: ^/}
      example: /system.slice
    cpu:
      name: cpu
      in: query
      description: A CPU list.
      schema: {type: string}
      example: 0-3,8
    idle:
      name: idle
      in: query
      description: Whether the samples of idle CPUs count.
      schema: {type: boolean, default: true}
    subject:
      name: by
      in: query
      description: What each row is.
      schema: {enum: [function, file, process, thread, unit, pod, cgroup], default: function}
    waiter:
      name: by
      in: query
      description: What each row is.
      schema: {enum: [function, line, file, object, process, thread, unit, pod, cgroup], default: function}
    sort:
      name: sort
      in: query
      description: total includes what a function calls.
      schema: {enum: [self, total], default: self}
    limit:
      name: limit
      in: query
      description: Rows, or 0 for all.
      schema: {type: integer, minimum: 0, default: 50}
      example: 10
    diff:
      name: diff
      in: query
      description: Compare with as long a time just before the window, and sort by the change. Needs since or from.
      schema: {type: boolean}
    base_from:
      name: base_from
      in: query
      description: The start of the window to compare with. It implies diff.
      schema: {$ref: '#/components/schemas/Time'}
      example: -2h
    base_to:
      name: base_to
      in: query
      description: The end of the window to compare with. It implies diff.
      schema: {$ref: '#/components/schemas/Time'}
      example: -1h
    profileFormat:
      name: format
      in: query
      description: Folded stacks are text, and pprof is bytes.
      schema: {enum: [folded, pprof], default: folded}
    pprofFormat:
      name: format
      in: query
      description: Folded stacks are text, and pprof is bytes.
      schema: {enum: [folded, pprof], default: pprof}
    weight:
      name: weight
      in: query
      description: The weight of a folded stack.
      schema: {enum: [period, samples], default: period}
    columns:
      name: columns
      in: query
      description: The first one sorts. The default is all but executions.
      schema: {type: array, items: {$ref: '#/components/schemas/BlockColumn'}, minItems: 1, uniqueItems: true}
      explode: false
      example: [avg_cycles, range]
    pgoFormat:
      name: format
      in: query
      description: The tool that is to read it.
      schema: {enum: [autofdo, llvm-profgen, bolt], default: autofdo}
    path:
      name: path
      in: query
      description: The binary's path or bare name. This or build_id is needed.
      schema: {type: string}
      example: /usr/bin/app
    build_id:
      name: build_id
      in: query
      description: The binary's build id.
      schema: {type: string, pattern: '^[0-9a-fA-F]+$'}
      example: 5f3a9c

  schemas:
    Time: {type: string, description: 'Unix seconds, or a time ago such as -5min.'}
    Duration: {type: string, description: 'Such as 500ms, 10s, 5min or 9h.'}
    Count: {type: number, minimum: 0, description: An integer. One past 2^63 is written as a real.}
    Coverage: {type: number, minimum: 0, maximum: 1, description: The share of the time that was counted.}
    State: {enum: [counting, partial, starved, paused, exited, failed, invalid, disabled]}
    BlockColumn: {enum: [total_cycles_pct, lbr_cycles, cycles_pct, avg_cycles, range, dso, executions]}
    Cause:
      enum: [no-pmu, not-supported, paranoid, capability, group-too-large, never-runs, descriptor-limit, no-target,
             busy, error, configuration, paused, unsound-pmu, no-room]

    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}

    Identity:
      type: object
      required: [host, boot_id, cpu_model]
      properties:
        host: {type: string}
        boot_id: {type: string}
        cpu_model: {type: string}

    Problem:
      type: object
      description: Why something does not run. The three come together.
      properties:
        cause: {$ref: '#/components/schemas/Cause'}
        reason: {type: string}
        remedy: {type: string}

    Target:
      type: object
      properties:
        cpus: {type: string}
        cgroups: {type: string}
        process: {type: integer}
        thread: {type: integer}

    Section:
      type: object
      allOf:
        - $ref: '#/components/schemas/Problem'
      required: [target]
      properties:
        target: {$ref: '#/components/schemas/Target'}
        publish: {type: boolean}

    Status:
      type: object
      description: Times are in seconds.
      allOf:
        - $ref: '#/components/schemas/Identity'
      required: [version, pmu, counters, paused, replay, generation, started, interval, intervals, late_intervals,
                 history, config_errors, groups, probes, samplers]
      properties:
        version: {type: string}
        pmu: {type: string}
        counters: {$ref: '#/components/schemas/Counters'}
        paused: {type: boolean}
        replay: {type: boolean}
        generation: {$ref: '#/components/schemas/Count'}
        started: {type: number}
        interval: {type: number}
        intervals: {$ref: '#/components/schemas/Count'}
        late_intervals: {$ref: '#/components/schemas/Count'}
        history: {$ref: '#/components/schemas/History'}
        config_errors: {type: array, items: {$ref: '#/components/schemas/ConfigError'}}
        groups: {type: object, additionalProperties: {$ref: '#/components/schemas/GroupStatus'}}
        probes: {type: object, additionalProperties: {$ref: '#/components/schemas/ProbeStatus'}}
        samplers: {type: object, additionalProperties: {$ref: '#/components/schemas/SamplerStatus'}}
        sample_history: {$ref: '#/components/schemas/SampleHistory'}

    Counters:
      type: object
      description: The hardware counters that are free.
      allOf:
        - $ref: '#/components/schemas/Problem'
      required: [general, fixed, reserve, assumed]
      properties:
        general: {type: integer}
        fixed: {type: array, items: {enum: [cycles, instructions, ref-cycles, slots]}}
        reserve: {type: integer}
        assumed: {type: boolean}

    History:
      type: object
      required: [intervals, bytes, max_bytes, evicted]
      properties:
        intervals: {$ref: '#/components/schemas/Count'}
        bytes: {$ref: '#/components/schemas/Count'}
        max_bytes: {$ref: '#/components/schemas/Count'}
        evicted: {$ref: '#/components/schemas/Count'}

    SampleHistory:
      type: object
      required: [bytes, max_bytes, thinned_rows]
      properties:
        bytes: {$ref: '#/components/schemas/Count'}
        max_bytes: {$ref: '#/components/schemas/Count'}
        thinned_rows: {$ref: '#/components/schemas/Count'}

    ConfigError:
      type: object
      required: [file, line, section, message]
      properties:
        file: {type: string}
        line: {type: integer}
        section: {type: string}
        message: {type: string}

    GroupStatus:
      type: object
      description: metrics has the events of each derived metric.
      allOf:
        - $ref: '#/components/schemas/Section'
      required: [state, events, metrics]
      properties:
        state: {$ref: '#/components/schemas/State'}
        coverage: {$ref: '#/components/schemas/Coverage'}
        folded_cgroups: {$ref: '#/components/schemas/Count'}
        events: {type: object, additionalProperties: {$ref: '#/components/schemas/EventStatus'}}
        metrics: {type: object, additionalProperties: {type: array, items: {type: string}}}

    EventStatus:
      type: object
      description: metric is its family in /metrics.
      allOf:
        - $ref: '#/components/schemas/Problem'
      required: [state, metric]
      properties:
        state: {$ref: '#/components/schemas/State'}
        metric: {type: string}

    ProbeStatus:
      type: object
      allOf:
        - $ref: '#/components/schemas/Section'
      required: [state, tracepoint]
      properties:
        state: {$ref: '#/components/schemas/State'}
        tracepoint: {type: string}

    SamplerStatus:
      type: object
      allOf:
        - $ref: '#/components/schemas/Section'
      required: [state]
      properties:
        state: {enum: [sampling, starved, paused, exited, failed, invalid, disabled]}
        event: {type: string}
        samples: {$ref: '#/components/schemas/Count'}
        lost: {$ref: '#/components/schemas/Count'}
        throttled: {$ref: '#/components/schemas/Count'}
        frequency: {$ref: '#/components/schemas/Count'}
        period: {$ref: '#/components/schemas/Count'}
        precision: {$ref: '#/components/schemas/Count'}
        ring_bytes: {$ref: '#/components/schemas/Count'}
        callchain: {type: boolean}
        rate_limited_by: {enum: [kernel, budget]}
        branches: {$ref: '#/components/schemas/BranchStatus'}

    BranchStatus:
      type: object
      allOf:
        - $ref: '#/components/schemas/Problem'
      required: [state]
      properties:
        state: {enum: [recording, unavailable]}
        filter: {type: array, items: {type: string}}
        types: {type: boolean}
        cycles: {type: boolean}

    Topology:
      type: object
      allOf:
        - $ref: '#/components/schemas/Identity'
      required: [cpus]
      properties:
        cpus: {type: array, items: {$ref: '#/components/schemas/Cpu'}}

    Cpu:
      type: object
      description: die is there where core ids repeat. A recording may not tell the rest.
      required: [cpu]
      properties:
        cpu: {type: integer}
        socket: {type: integer}
        die: {type: integer}
        core: {type: integer}
        node: {type: integer}
        core_type: {type: string}

    Events:
      type: object
      allOf:
        - $ref: '#/components/schemas/Identity'
      required: [events]
      properties:
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}
        tracepoints_error: {type: string}

    Event:
      type: object
      required: [name, kind]
      properties:
        name: {type: string}
        kind: {enum: [hardware, cache, software, pmu, vendor, tracepoint]}
        alias: {type: string}
        encoding: {type: string}
        description: {type: string}

    Rules:
      type: object
      required: [groups]
      properties:
        groups: {type: array, items: {$ref: '#/components/schemas/RuleGroup'}}

    RuleGroup:
      type: object
      required: [name, rules]
      properties:
        name: {type: string}
        rules: {type: array, items: {$ref: '#/components/schemas/Rule'}}

    Rule:
      type: object
      required: [record, expr, labels]
      properties:
        record: {type: string}
        expr: {type: string}
        labels: {type: object, additionalProperties: {type: string}}

    Intervals:
      type: object
      allOf:
        - $ref: '#/components/schemas/Identity'
      required: [intervals]
      properties:
        intervals: {type: array, items: {$ref: '#/components/schemas/Counts'}}

    Counts:
      type: object
      description: A span, in Unix seconds. gaps has what disturbed it.
      allOf:
        - $ref: '#/components/schemas/Identity'
      required: [start, end, by, gaps, units, groups, probes]
      properties:
        start: {type: number}
        end: {type: number}
        by: {enum: [cpu, core, socket, node, pmu, global]}
        gaps: {type: array, items: {enum: [late, suspend, clock-step, reopened, paused, reconfigured, skipped]}}
        units: {type: object, additionalProperties: {$ref: '#/components/schemas/Unit'}}
        groups: {type: object, additionalProperties: {$ref: '#/components/schemas/GroupCounts'}}
        probes: {type: object, additionalProperties: {$ref: '#/components/schemas/ProbeCounts'}}

    Unit:
      type: object
      description: Of an event. A level is a reading, and no count.
      properties:
        unit: {type: string}
        scale: {type: number}
        level: {type: boolean}

    GroupCounts:
      type: object
      required: [state, rows]
      properties:
        state: {$ref: '#/components/schemas/State'}
        rows: {type: array, items: {$ref: '#/components/schemas/Row'}}

    Row:
      type: object
      description: It has the keys of its roll-up. counts are scaled for multiplexing, and scaled also by the unit.
      required: [coverage, counts, metrics]
      properties:
        cpu: {type: integer}
        socket: {type: integer}
        die: {type: integer}
        core: {type: integer}
        node: {type: integer}
        process: {type: integer}
        thread: {type: integer}
        core_type: {type: string}
        pmu: {type: string}
        cgroup: {type: string}
        unit: {type: string}
        pod_uid: {type: string}
        container_id: {type: string}
        coverage: {$ref: '#/components/schemas/Coverage'}
        event_coverage: {type: object, additionalProperties: {$ref: '#/components/schemas/Coverage'}}
        counts: {type: object, additionalProperties: {$ref: '#/components/schemas/Count'}}
        scaled: {type: object, additionalProperties: {type: number}}
        metrics: {type: object, additionalProperties: {type: number}}
        withheld: {type: object, additionalProperties: {type: string}}

    ProbeCounts:
      type: object
      description: buckets are keyed by their upper bounds.
      required: [state]
      properties:
        state: {$ref: '#/components/schemas/State'}
        coverage: {$ref: '#/components/schemas/Coverage'}
        hits: {$ref: '#/components/schemas/Count'}
        kept: {$ref: '#/components/schemas/Count'}
        field: {type: string}
        values: {type: object, additionalProperties: {$ref: '#/components/schemas/Count'}}
        sum: {$ref: '#/components/schemas/Count'}
        buckets: {type: object, additionalProperties: {$ref: '#/components/schemas/Count'}}

    About:
      type: object
      description: What a report on samples covers. start and end are those of its slices, in Unix seconds.
      allOf:
        - $ref: '#/components/schemas/Identity'
      required: [start, end, lost, throttled]
      properties:
        start: {type: number}
        end: {type: number}
        sampler: {type: string}
        event: {type: string}
        earlier_event: {type: string}
        lost: {$ref: '#/components/schemas/Count'}
        throttled: {$ref: '#/components/schemas/Count'}
        estimated_pct: {type: number}
        damage: {type: string}
        samples: {$ref: '#/components/schemas/Count'}
        note: {type: string}

    StacksAbout:
      type: object
      description: period is the sum of the samples' periods, which is their weight.
      allOf:
        - $ref: '#/components/schemas/About'
      required: [period]
      properties:
        period: {$ref: '#/components/schemas/Count'}
        stacks_ended_early_pct: {type: number}

    ProfileAbout:
      type: object
      description: Stacks have period, and a profile for the compiler has build_id.
      allOf:
        - $ref: '#/components/schemas/About'
      properties:
        period: {$ref: '#/components/schemas/Count'}
        stacks_ended_early_pct: {type: number}
        build_id: {type: string}

    Samples:
      type: object
      allOf:
        - $ref: '#/components/schemas/About'
      required: [events, samplers]
      properties:
        events: {type: object, additionalProperties: {$ref: '#/components/schemas/EventSamples'}}
        samplers: {type: object, additionalProperties: {$ref: '#/components/schemas/SamplerSamples'}}

    EventSamples:
      type: object
      required: [samples, period]
      properties:
        samples: {$ref: '#/components/schemas/Count'}
        period: {$ref: '#/components/schemas/Count'}

    SamplerSamples:
      type: object
      required: [samples, lost, throttled]
      properties:
        samples: {$ref: '#/components/schemas/Count'}
        lost: {$ref: '#/components/schemas/Count'}
        throttled: {$ref: '#/components/schemas/Count'}

    Timeline:
      type: object
      allOf:
        - $ref: '#/components/schemas/About'
      required: [slices]
      properties:
        slices: {type: array, items: {$ref: '#/components/schemas/Slice'}}

    Slice:
      type: object
      required: [start, end, samples, period]
      properties:
        start: {type: number}
        end: {type: number}
        samples: {$ref: '#/components/schemas/Count'}
        period: {$ref: '#/components/schemas/Count'}

    Subject:
      type: object
      description: What a row is about. Which members it has follows from by.
      properties:
        function: {type: string}
        file: {type: string}
        process: {type: string}
        thread: {type: string}
        unit: {type: string}
        pod: {type: string}
        cgroup: {type: string}
        pid: {type: integer}
        tid: {type: integer}

    Top:
      type: object
      allOf:
        - $ref: '#/components/schemas/StacksAbout'
      required: [by, rows, rows_left_out]
      properties:
        base: {$ref: '#/components/schemas/StacksAbout'}
        by: {enum: [function, file, process, thread, unit, pod, cgroup]}
        rows: {type: array, items: {$ref: '#/components/schemas/TopRow'}}
        rows_left_out: {$ref: '#/components/schemas/Count'}

    TopRow:
      type: object
      description: The base and the changes come with diff.
      allOf:
        - $ref: '#/components/schemas/Subject'
      required: [self, total, self_pct, total_pct, samples, total_samples]
      properties:
        self: {$ref: '#/components/schemas/Count'}
        total: {$ref: '#/components/schemas/Count'}
        self_pct: {type: number}
        total_pct: {type: number}
        samples: {$ref: '#/components/schemas/Count'}
        total_samples: {$ref: '#/components/schemas/Count'}
        base_self: {$ref: '#/components/schemas/Count'}
        base_total: {$ref: '#/components/schemas/Count'}
        base_self_pct: {type: number}
        base_total_pct: {type: number}
        self_change_pct: {type: number}
        total_change_pct: {type: number}

    Place:
      type: object
      description: An address in code. offset is in the file.
      required: [place, file]
      properties:
        place: {type: string}
        file: {type: string}
        function: {type: string}
        offset: {$ref: '#/components/schemas/Count'}
        line: {type: string}

    Branches:
      type: object
      allOf:
        - $ref: '#/components/schemas/About'
      required: [branches, mispredicted, unplaced, cycles, types, mispredicted_by_type, cross_4k, cross_2m, hottest,
                 most_mispredicted, indirect_calls]
      properties:
        branches: {$ref: '#/components/schemas/Count'}
        mispredicted: {$ref: '#/components/schemas/Count'}
        unplaced: {$ref: '#/components/schemas/Count'}
        cycles: {$ref: '#/components/schemas/Count'}
        types: {type: object, additionalProperties: {$ref: '#/components/schemas/Count'}}
        mispredicted_by_type: {type: object, additionalProperties: {$ref: '#/components/schemas/Count'}}
        cross_4k: {$ref: '#/components/schemas/Count'}
        cross_2m: {$ref: '#/components/schemas/Count'}
        hottest: {type: array, items: {$ref: '#/components/schemas/Branch'}}
        most_mispredicted: {type: array, items: {$ref: '#/components/schemas/Branch'}}
        indirect_calls: {type: array, items: {$ref: '#/components/schemas/IndirectCall'}}

    Branch:
      type: object
      required: [from, to, type, count, mispredicted, mispredicted_pct]
      properties:
        from: {$ref: '#/components/schemas/Place'}
        to: {$ref: '#/components/schemas/Place'}
        type: {type: string}
        count: {$ref: '#/components/schemas/Count'}
        mispredicted: {$ref: '#/components/schemas/Count'}
        mispredicted_pct: {type: [number, 'null']}

    IndirectCall:
      type: object
      required: [from, count, targets]
      properties:
        from: {$ref: '#/components/schemas/Place'}
        count: {$ref: '#/components/schemas/Count'}
        targets: {type: array, items: {$ref: '#/components/schemas/CallTarget'}}

    CallTarget:
      type: object
      required: [to, count]
      properties:
        to: {$ref: '#/components/schemas/Place'}
        count: {$ref: '#/components/schemas/Count'}

    Blocks:
      type: object
      allOf:
        - $ref: '#/components/schemas/About'
      required: [has_cycles, dropped, columns, rows, rows_left_out]
      properties:
        has_cycles: {type: boolean}
        dropped: {$ref: '#/components/schemas/DroppedRuns'}
        columns: {type: array, items: {$ref: '#/components/schemas/BlockColumn'}}
        rows: {type: array, items: {$ref: '#/components/schemas/Block'}}
        rows_left_out: {$ref: '#/components/schemas/Count'}

    DroppedRuns:
      type: object
      required: [backwards, across_files, across_gaps]
      properties:
        backwards: {$ref: '#/components/schemas/Count'}
        across_files: {$ref: '#/components/schemas/Count'}
        across_gaps: {$ref: '#/components/schemas/Count'}

    Block:
      type: object
      description: It has the members that columns names.
      properties:
        total_cycles_pct: {type: number}
        lbr_cycles: {$ref: '#/components/schemas/Count'}
        cycles_pct: {type: [number, 'null']}
        avg_cycles: {type: [number, 'null']}
        range: {type: string}
        dso: {type: string}
        executions: {$ref: '#/components/schemas/Count'}

    MemoryAbout:
      type: object
      allOf:
        - $ref: '#/components/schemas/About'
      properties:
        latency_of: {enum: [use, l1_miss]}
        min_latency: {$ref: '#/components/schemas/Count'}
        sample_period: {$ref: '#/components/schemas/Count'}

    Latency:
      type: object
      description: Of the sampled loads, in cycles.
      required: [latency_cycles, mean, p50, p90, p99, tlb_misses, locked, hitm]
      properties:
        latency_cycles: {$ref: '#/components/schemas/Count'}
        mean: {type: [number, 'null']}
        p50: {type: [number, 'null']}
        p90: {type: [number, 'null']}
        p99: {type: [number, 'null']}
        tlb_misses: {$ref: '#/components/schemas/Count'}
        locked: {$ref: '#/components/schemas/Count'}
        hitm: {$ref: '#/components/schemas/Count'}

    Memory:
      type: object
      allOf:
        - $ref: '#/components/schemas/MemoryAbout'
        - $ref: '#/components/schemas/Latency'
      required: [loads, stores, page_faults, levels, nodes, by, rows, rows_left_out]
      properties:
        loads: {$ref: '#/components/schemas/Count'}
        stores: {$ref: '#/components/schemas/Count'}
        page_faults: {$ref: '#/components/schemas/Count'}
        levels: {type: object, additionalProperties: {$ref: '#/components/schemas/Level'}}
        nodes: {type: array, items: {$ref: '#/components/schemas/Node'}}
        by: {enum: [function, line, file, object, process, thread, unit, pod, cgroup]}
        rows: {type: array, items: {$ref: '#/components/schemas/MemoryRow'}}
        rows_left_out: {$ref: '#/components/schemas/Count'}

    Level:
      type: object
      allOf:
        - $ref: '#/components/schemas/Latency'
      required: [samples, latency_pct]
      properties:
        samples: {$ref: '#/components/schemas/Count'}
        latency_pct: {type: number}

    Node:
      type: object
      required: [node, loads, local_dram, remote]
      properties:
        node: {type: [integer, 'null']}
        loads: {$ref: '#/components/schemas/Loads'}
        local_dram: {$ref: '#/components/schemas/Loads'}
        remote: {$ref: '#/components/schemas/Loads'}

    Loads:
      type: object
      required: [samples, mean]
      properties:
        samples: {$ref: '#/components/schemas/Count'}
        mean: {type: [number, 'null']}

    MemoryRow:
      type: object
      allOf:
        - $ref: '#/components/schemas/Subject'
      required: [samples]
      properties:
        line: {type: string}
        object: {type: string}
        kind: {enum: [global, heap, stack, file, anonymous, kernel, unknown]}
        samples: {$ref: '#/components/schemas/Count'}
        latency_cycles: {$ref: '#/components/schemas/Count'}
        latency_pct: {type: number}
        mean: {type: number}

    CacheLines:
      type: object
      allOf:
        - $ref: '#/components/schemas/MemoryAbout'
      required: [hitm, max_undercount, lines, lines_left_out]
      properties:
        hitm: {$ref: '#/components/schemas/Count'}
        max_undercount: {$ref: '#/components/schemas/Count'}
        lines: {type: array, items: {$ref: '#/components/schemas/CacheLine'}}
        lines_left_out: {$ref: '#/components/schemas/Count'}

    Contention:
      type: object
      description: A HITM is a load of a line that another core had modified.
      required: [data, hitm, remote_hitm, hitm_latency_cycles, loads, stores]
      properties:
        data: {type: string}
        hitm: {$ref: '#/components/schemas/Count'}
        remote_hitm: {$ref: '#/components/schemas/Count'}
        hitm_latency_cycles: {$ref: '#/components/schemas/Count'}
        loads: {$ref: '#/components/schemas/Count'}
        stores: {$ref: '#/components/schemas/Count'}

    CacheLine:
      type: object
      description: A line that is not shared has process and pid.
      allOf:
        - $ref: '#/components/schemas/Contention'
      required: [object, kind, shared, hitm_pct, verdict, evidence, false_sharing_hitm, true_sharing_hitm, offsets]
      properties:
        object: {type: string}
        kind: {enum: [global, heap, stack, file, anonymous, kernel, unknown]}
        file: {type: string}
        shared: {type: boolean}
        process: {type: string}
        pid: {type: integer}
        hitm_pct: {type: number}
        verdict: {enum: [false_sharing, true_sharing, mixed, unknown]}
        evidence: {type: string}
        false_sharing_hitm: {$ref: '#/components/schemas/Count'}
        true_sharing_hitm: {$ref: '#/components/schemas/Count'}
        offsets: {type: array, items: {$ref: '#/components/schemas/LineOffset'}}

    LineOffset:
      type: object
      allOf:
        - $ref: '#/components/schemas/Contention'
      required: [offset, readers, writers, functions]
      properties:
        offset: {type: integer}
        readers: {type: array, items: {$ref: '#/components/schemas/LineThread'}}
        writers: {type: array, items: {$ref: '#/components/schemas/LineThread'}}
        functions: {type: array, items: {$ref: '#/components/schemas/LinePlace'}}

    LineThread:
      type: object
      required: [thread, tid, samples]
      properties:
        thread: {type: string}
        tid: {type: integer}
        samples: {$ref: '#/components/schemas/Count'}

    LinePlace:
      type: object
      allOf:
        - $ref: '#/components/schemas/Place'
      required: [samples]
      properties:
        samples: {$ref: '#/components/schemas/Count'}
