#include "cli/verbs.h"

#include "cli/output.h"
#include "common/nearest.h"

#define FORMAT_OPTIONS (BIT(OPTION_CSV) | BIT(OPTION_JSON) | BIT(OPTION_PRETTY))
#define COUNT_OPTIONS \
    (FORMAT_OPTIONS | BIT(OPTION_BY) | BIT(OPTION_GROUP) | BIT(OPTION_FROM) | BIT(OPTION_TO) | BIT(OPTION_SINCE))
#define CHANGE_OPTIONS (BIT(OPTION_FOR) | BIT(OPTION_SAVE) | BIT(OPTION_JSON))
#define SAMPLE_OPTIONS                                                                                   \
    (BIT(OPTION_FROM) | BIT(OPTION_TO) | BIT(OPTION_SINCE) | BIT(OPTION_SECONDS) | BIT(OPTION_SAMPLER) | \
     BIT(OPTION_EVENT) | BIT(OPTION_PID) | BIT(OPTION_TID) | BIT(OPTION_CPU) | BIT(OPTION_PROCESS) |     \
     BIT(OPTION_THREAD) | BIT(OPTION_UNIT) | BIT(OPTION_POD) | BIT(OPTION_CGROUP) | BIT(OPTION_IDLE) |   \
     BIT(OPTION_INPUT) | BIT(OPTION_SYMFS))

#define HOW_LONG_A_CHANGE_LASTS "The change lasts until reboot, unless --for or --save is given.\n"

const Verb verb_table[] = {
    {
        .name = "status",
        .summary = "Show what counts, what does not, and the remedy",
        .details = "Coverage is that of the last interval. The exit status is 0 also when a group has failed.\n",
        .examples = "status\nstatus --json --pretty\n",
        .options = FORMAT_OPTIONS,
        .run = verb_status,
    },
    {
        .name = "web",
        .summary = "Print the link to the web page",
        .details = "It has the token, so pass on the page's address and not this one.\n",
        .run = verb_web,
    },
    {
        .name = "events",
        .synopsis = "[PATTERN]",
        .summary = "List the events that this machine has",
        .details = "PATTERN is a glob or a part of the name, in any letter case.\nWith one, the vendor's names and "
                   "their descriptions are searched too.\n",
        .examples = "events cache\nevents 'sched:*'\n",
        .options = FORMAT_OPTIONS,
        .most_arguments = 1,
        .run = verb_events,
    },
    {
        .name = "stat",
        .summary = "Print each interval as it ends, and their sum at Ctrl-C",
        .details = "Shows the daemon's groups, or with -e a group that lasts as long as this command.\n"
                   "The pace is the daemon's: \"perfstatctl set daemon Interval=100ms --for 5min\" changes it.\n"
                   "--by unit shows services and pods, and --sort names the event or metric to sort them by.\n"
                   "--json and --csv print the intervals alone.\n",
        .examples = "stat --by cpu\nstat -e cycles,instructions -p 4211\nstat --group scheduler -n 10 --csv\n",
        .options = BIT(OPTION_EVENT) | BIT(OPTION_PID) | BIT(OPTION_TID) | BIT(OPTION_CPU) | BIT(OPTION_COUNT) |
                   BIT(OPTION_BY) | BIT(OPTION_SORT) | BIT(OPTION_GROUP) | BIT(OPTION_FORCE) | BIT(OPTION_CSV) |
                   BIT(OPTION_JSON),
        .run = verb_stat,
    },
    {
        .name = "summary",
        .summary = "Show the totals since the start or the last reset",
        .details = "With --from or --to, the totals of that part of the history. --reset leaves /metrics alone.\n",
        .examples = "summary --by socket\nsummary --from -5min\nsummary --reset\n",
        .options = COUNT_OPTIONS | BIT(OPTION_FRESH) | BIT(OPTION_RESET),
        .run = verb_summary,
    },
    {
        .name = "snapshot",
        .summary = "Show the last interval",
        .details = "With --from or --to, the last one in that part of the history.\n",
        .examples = "snapshot --by cpu\n",
        .options = COUNT_OPTIONS,
        .run = verb_snapshot,
    },
    {
        .name = "intervals",
        .summary = "Show the intervals in the history, oldest first",
        .details = "History= in [Daemon] says how long they are kept.\n",
        .examples = "intervals --from -1min --csv\n",
        .options = COUNT_OPTIONS,
        .run = verb_intervals,
    },
    {
        .name = "metrics",
        .summary = "Print the Prometheus text of /metrics",
        .details = "Without --by, the roll-up is that of MetricsBy= in [Daemon].\n",
        .examples = "metrics --by cpu\n",
        .options = BIT(OPTION_BY),
        .run = verb_metrics,
    },
    {
        .name = "rules",
        .summary = "Print Prometheus recording rules for the derived metrics",
        .details = "They apply to every host that has the same formulas, and enough coverage.\n",
        .examples = "rules >perfstatd.rules.yml\n",
        .options = BIT(OPTION_JSON) | BIT(OPTION_PRETTY),
        .run = verb_rules,
    },
    {
        .name = "samples",
        .summary = "Show how many samples there are, and how many were lost",
        .examples = "samples --since 1h\n--input perf.data samples\n",
        .options = SAMPLE_OPTIONS | FORMAT_OPTIONS,
        .run = verb_samples,
    },
    {
        .name = "top",
        .summary = "Show where the samples fell",
        .details = "--by takes function (the default), file, process, thread, unit, pod or cgroup.\n"
                   "--sort takes self (the default), or total, which includes what a function calls.\n"
                   "Without a window it covers all that is kept.\n",
        .examples = "top --since 5min\ntop --by unit --from -9h --to -8h\ntop --since 1min --diff --unit "
                    "nginx\n--input perf.data top\n",
        .options = SAMPLE_OPTIONS | FORMAT_OPTIONS | BIT(OPTION_BY) | BIT(OPTION_SORT) | BIT(OPTION_ROWS) |
                   BIT(OPTION_DIFF) | BIT(OPTION_BASE_FROM) | BIT(OPTION_BASE_TO),
        .run = verb_top,
    },
    {
        .name = "profile",
        .summary = "Print the call stacks, for a flame graph or pprof",
        .details = "--format takes folded (the default) or pprof. The window and the losses go to standard error.\n",
        .examples = "profile --since 5min >stacks.folded\nprofile --seconds 30 --format pprof >cpu.pb.gz\n",
        .options = SAMPLE_OPTIONS | BIT(OPTION_FORMAT) | BIT(OPTION_WEIGHT) | BIT(OPTION_JSON),
        .run = verb_profile,
    },
    {
        .name = "branches",
        .summary = "Show the types of branches, and the hottest and the most mispredicted",
        .details = "It needs a sampler with Branches=. --csv prints the hottest.\n",
        .examples = "branches --since 1h --unit postgresql\n",
        .options = SAMPLE_OPTIONS | FORMAT_OPTIONS | BIT(OPTION_ROWS),
        .run = verb_branches,
    },
    {
        .name = "blocks",
        .summary = "Show the runs of code between branches that take the most cycles",
        .details = "The columns are total_cycles_pct, lbr_cycles, cycles_pct, avg_cycles, range and dso,\nand on "
                   "request executions.\n",
        .examples = "blocks --columns avg_cycles,range\n",
        .options = SAMPLE_OPTIONS | FORMAT_OPTIONS | BIT(OPTION_ROWS) | BIT(OPTION_COLUMNS),
        .run = verb_blocks,
    },
    {
        .name = "pgo",
        .summary = "Print one binary's profile for the compiler",
        .details = "--format takes autofdo (the default), llvm-profgen or bolt.\n",
        .examples = "pgo --path /usr/bin/app --format bolt >app.pa\n",
        .options = SAMPLE_OPTIONS | BIT(OPTION_FORMAT) | BIT(OPTION_PATH) | BIT(OPTION_BUILD_ID) | BIT(OPTION_JSON),
        .run = verb_pgo,
    },
    {
        .name = "memory",
        .summary = "Show load latency by level and node, and who waits on what",
        .details = "It needs a sampler with Memory=. --by takes function (the default), line, file, object,\nprocess, "
                   "thread, unit, pod or cgroup.\n",
        .examples = "memory --since 1h --by object\n",
        .options = SAMPLE_OPTIONS | FORMAT_OPTIONS | BIT(OPTION_BY) | BIT(OPTION_ROWS),
        .run = verb_memory,
    },
    {
        .name = "cachelines",
        .summary = "Show the cache lines that cores fight over, and whether they need to",
        .details = "A verdict needs a sampler with Memory=both.\n",
        .examples = "cachelines --process postgres --limit 5\n",
        .options = SAMPLE_OPTIONS | FORMAT_OPTIONS | BIT(OPTION_ROWS),
        .run = verb_cache_lines,
    },
    {
        .name = "add",
        .synopsis = "TYPE NAME KEY=VALUE...",
        .summary = "Add a section to the configuration",
        .details = "The keys are those of the configuration file.\n" HOW_LONG_A_CHANGE_LASTS
                   "A group added with --for stays off HTTP unless it has Publish=yes.\n",
        .examples = "add group cache Events=\"cache-references cache-misses\"\n"
                    "add group database Events=cycles Process=4211 --for 10min\n"
                    "add group web Presets=topdown Cgroups=/system.slice/nginx.service\n"
                    "add metric fault_rate Expression='page-faults / seconds'\n"
                    "add sampler close-up Event=cycles Frequency=999 Process=4211 --for 1min\n"
                    "add probe failed Tracepoint=syscalls:sys_exit_openat Filter='ret < 0' CountBy=ret\n",
        .options = CHANGE_OPTIONS | BIT(OPTION_FORCE),
        .least_arguments = 1,
        .most_arguments = SIZE_MAX,
        .run = verb_add,
    },
    {
        .name = "set",
        .synopsis = "TYPE [NAME] KEY=VALUE...",
        .summary = "Change keys of a section",
        .details = "KEY=VALUE replaces the value, KEY+=VALUE adds to a list, and KEY= resets to the "
                   "default.\n" HOW_LONG_A_CHANGE_LASTS,
        .examples = "set daemon Interval=500ms\nset group cache Events+=LLC-load-misses --save\n",
        .options = CHANGE_OPTIONS | BIT(OPTION_FORCE),
        .least_arguments = 1,
        .most_arguments = SIZE_MAX,
        .run = verb_set,
    },
    {
        .name = "remove",
        .synopsis = "TYPE [NAME]",
        .summary = "Remove a section from the configuration",
        .details = HOW_LONG_A_CHANGE_LASTS,
        .examples = "remove group cache\nremove group preset-basic --for 1h\n",
        .options = CHANGE_OPTIONS,
        .least_arguments = 1,
        .most_arguments = 2,
        .run = verb_remove,
    },
    {
        .name = "reload",
        .summary = "Read the configuration files again",
        .details = "Groups that did not change keep their totals. On any fault the old configuration runs on.\n",
        .options = BIT(OPTION_JSON),
        .run = verb_reload,
    },
    {
        .name = "pause",
        .synopsis = "[-- COMMAND...]",
        .summary = "Close every event, to lend the PMU to another tool",
        .details = "Returns, or runs COMMAND, once the hardware counters are free. The pause ends after --for,\n"
                   "with COMMAND, or by \"perfstatctl resume\". Signals go on to COMMAND, and the exit status\n"
                   "is its own.\n",
        .examples = "pause --for 5min\npause -- perf record -b ./program\n",
        .options = BIT(OPTION_FOR) | BIT(OPTION_JSON),
        .runs_command = true,
        .run = verb_pause,
    },
    {
        .name = "resume",
        .summary = "End every pause",
        .details = "Also those that others began, and those that a running command holds.\n",
        .options = BIT(OPTION_JSON),
        .run = verb_resume,
    },
    {
        .name = "selftest",
        .summary = "Check counting and sampling on this machine, with known workloads",
        .details = "Takes some seconds, in which other groups may have to take turns on the counters.\n"
                   "The exit status is 1 if a check fails. One that is unsupported does not.\n",
        .run = verb_selftest,
    },
    {
        .name = "help",
        .synopsis = "[VERB]",
        .summary = "Show the verbs, or the options and examples of one",
        .most_arguments = 1,
        .run = verb_help,
    },
    {0},
};

const Verb *verb_find(const char *name) {
    Nearest nearest = {.wanted = name};
    for (const Verb *verb = verb_table; verb->name; verb++)
        if (streq(verb->name, name))
            return verb;
    for (const Verb *verb = verb_table; verb->name; verb++)
        nearest_offer(&nearest, verb->name);
    complain("there is no verb \"%s\"; did you mean \"%s\"?", name, nearest.best);
    return NULL;
}

int verb_check(const Verb *verb, const Options *options) {
    for (OptionId id = 0; id < OPTION_LIMIT; id++)
        if (option_given(options, id) && !((verb->options | OPTIONS_OF_EVERY_VERB) & BIT(id)))
            return COMPLAIN(EXIT_USAGE, "%s does not take --%s; see \"perfstatctl %s --help\"", verb->name,
                            option_table[id].name, verb->name);

    if (options->arguments.count < verb->least_arguments)
        return COMPLAIN(EXIT_USAGE, "%s needs %s", verb->name, verb->synopsis);
    if (options->arguments.count > verb->most_arguments)
        return COMPLAIN(EXIT_USAGE, "unexpected \"%s\"; %s takes %s", options->arguments.items[verb->most_arguments],
                        verb->name, verb->synopsis ? verb->synopsis : "only options");
    return EXIT_OK;
}
