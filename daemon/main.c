#include <getopt.h>
#include <stdio.h>

#include "common/address.h"
#include "common/log.h"
#include "common/text.h"
#include "export/plan_report.h"
#include "journal.h"
#include "kernel/link.h"
#include "manager.h"
#include "pmu/vendor.h"

#define EXIT_USAGE 2

typedef struct Options {
    Startup startup;
    const char *configuration, *socket;
    const char *sysfs, *cpu;
    bool check, json;
} Options;

static const char help[] =
    "Usage: perfstatd [OPTION...]\n"
    "Keeps performance counters and samplers running, and serves them as Prometheus text and JSON.\n"
    "\n"
    "  --config FILE          read FILE and FILE.d/*.conf, not the built-in default\n"
    "                         and /etc/perfstatd/perfstatd.conf\n"
    "  --listen ADDRESS:PORT  serve HTTP here (default " LISTEN_DEFAULT ")\n"
    "  --socket PATH          take control calls here (default " DEFAULT_SOCKET ")\n"
    "  --opener PATH          use the opener service at this socket, and fork none\n"
    "  --replay FILE          serve the samples of a perf.data, or - for standard input\n"
    "  --symfs DIR            with --replay: look for the recorded files under DIR\n"
    "  --check                validate the configuration, print the plan and exit\n"
    "  --json                 with --check: print JSON\n"
    "  --sysfs DIR            with --check: plan for a copy of another machine's /sys\n"
    "  --cpu ID               with --check: and for its CPU, such as GenuineIntel-6-8F\n"
    "  --verbose              log debug messages too\n"
    "  --version, --help\n";

static void options_clear(Options *options) {
    string_list_clear(&options->startup.listen);
}

/* Gives 1 if there is nothing more to do. */
static int parse_options(int argc, char **argv, Options *options, Error *error) {
    static const struct option known[] = {
        {"config", required_argument, NULL, 'c'}, {"listen", required_argument, NULL, 'l'},
        {"socket", required_argument, NULL, 'S'}, {"opener", required_argument, NULL, 'o'},
        {"replay", required_argument, NULL, 'r'}, {"symfs", required_argument, NULL, 'f'},
        {"check", no_argument, NULL, 'k'},        {"json", no_argument, NULL, 'j'},
        {"sysfs", required_argument, NULL, 's'},  {"cpu", required_argument, NULL, 'u'},
        {"verbose", no_argument, NULL, 'v'},      {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    Address address;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0;)
        switch (option) {
        case 'c':
            options->configuration = optarg;
            break;
        case 'S':
            options->socket = optarg;
            break;
        case 'o':
            options->startup.opener = optarg;
            break;
        case 'l':
            if (address_parse(optarg, &address, error) < 0)
                return -EINVAL;
            if (string_list_add(&options->startup.listen, optarg) < 0)
                return -ENOMEM;
            break;
        case 'r':
            options->startup.paths.recording = optarg;
            break;
        case 'f':
            options->startup.symfs = optarg ? optarg : "";
            break;
        case 'k':
            options->check = true;
            break;
        case 'j':
            options->json = true;
            break;
        case 's':
            options->sysfs = optarg;
            break;
        case 'u':
            options->cpu = optarg;
            break;
        case 'v':
            log_set_level(LOG_DEBUG);
            break;
        case 'V':
        case 'h':
            (void)fputs(option == 'h' ? help : "perfstatd " VERSION "\n", stdout);
            return 1;
        default:
            return FAIL(error, -EINVAL, "see perfstatd --help");
        }
    if (optind < argc)
        return FAIL(error, -EINVAL, "unexpected argument \"%s\"; see perfstatd --help", argv[optind]);
    if (!options->check && (options->json || options->sysfs || options->cpu))
        return FAIL(error, -EINVAL, "--json, --sysfs and --cpu go with --check");
    if (options->cpu && !host_set_cpu(&(Host){0}, options->cpu))
        return FAIL(error, -EINVAL,
                    "--cpu takes an id such as GenuineIntel-6-8F, AuthenticAMD-25-11 or arm-0x41-0xd40-r1p1");
    if (options->startup.opener && options->configuration)
        return FAIL(error, -EINVAL, "--opener cannot go with --config: the service reads the system's files");
    if (options->startup.paths.recording ? options->check || options->startup.opener : options->startup.symfs[0])
        return FAIL(error, -EINVAL, "--symfs goes with --replay, and that with neither --check nor --opener");
    if (options->startup.listen.count > LISTEN_LIMIT)
        return FAIL(error, -EINVAL, "--listen may be given %d times", LISTEN_LIMIT);
    options->startup.socket_given = options->socket;
    return paths_init(&options->startup.paths, options->configuration, options->socket, error);
}

/* Gives 1 if the configuration has faults. */
static int check(const Options *options, Error *error) {
    CLEANUP(configuration_clear) Configuration configuration = {0};
    CLEANUP(machine_freep) Machine *machine = NULL;
    CLEANUP(buffer_clear) Buffer text = {0};
    const Paths *paths = &options->startup.paths;
    const Host *host = &options->startup.host;

    link_in_process(paths);
    int r = machine_read(options->sysfs, &machine);
    if (r < 0)
        return FAIL(error, r, "cannot read the CPUs and PMUs in %s: %s", options->sysfs ? options->sysfs : "/sys",
                    strerror(-r));
    TEXT_COPY(machine->foreign_cpu, options->cpu ? host->cpu_id : "");
    r = configuration_read(&configuration, paths, host, error);
    if (r == 0)
        r = configuration_resolve(&configuration, paths, host, machine, PLAN_STRICT, error);
    if (r < 0)
        return r;
    configuration_log_faults(&configuration);
    bool faulty = configuration.plan.faults.count > 0;

    json_auto_t *report =
        plan_report(&configuration.plan, configuration.settings->main.daemon.metrics_by, machine, host);
    if (!report)
        return -ENOMEM;
    if (options->json) {
        json_write(&text, json_incref(report), true);
        buffer_add_char(&text, '\n');
    } else if (!faulty)
        plan_report_text(report, &text);
    if (!buffer_text(&text) || fputs(text.data, stdout) < 0 || fflush(stdout) != 0)
        return negative_errno();
    return faulty;
}

int main(int argc, char **argv) {
    CLEANUP(options_clear) Options options = {.startup.symfs = ""};
    Error error = {0};

    int r = parse_options(argc, argv, &options, &error);
    if (r != 0) {
        if (r < 0)
            log_error("perfstatd: %s", error_text(&error, r));
        return r > 0 ? EXIT_SUCCESS : r == -ENOMEM ? EXIT_FAILURE : EXIT_USAGE;
    }
    journal_take_over_log();
    vendor_prepare();
    r = host_read(&options.startup.host);
    if (options.cpu)
        host_set_cpu(&options.startup.host, options.cpu);
    if (r == 0)
        r = options.check ? check(&options, &error) : manager_run(&options.startup, &error);
    if (r < 0)
        log_error("perfstatd: %s", error_text(&error, r));
    return r == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
