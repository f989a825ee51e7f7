#include "cli/command.h"

#include <signal.h>
#include <sys/wait.h>

#include "cli/output.h"

static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* A terminal signals its whole foreground group, and a second Ctrl-C makes many programs give up their output. Only
 * its hang-up goes to the session leader alone. */
static bool child_got_it_too(const siginfo_t *signal_info, pid_t child) {
    if (signal_info->si_signo == SIGHUP && getsid(0) == getpid())
        return false;
    return signal_info->si_code == SI_KERNEL && getpgid(child) == getpgrp();
}

_Noreturn static void become(char **command, const sigset_t *mask) {
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    int error = errno;
    complain("cannot run %s: %s", command[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NO_COMMAND : EXIT_CANNOT_RUN);
}

int command_run(char **command) {
    sigset_t awaited, original;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < ELEMENTS(passed_signals); i++)
        sigaddset(&awaited, passed_signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &original);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the kernel would discard the exit status */

    pid_t child = fork();
    if (child < 0)
        return COMPLAIN(EXIT_CANNOT_RUN, "cannot run %s: %s", command[0], strerror(errno));
    if (child == 0)
        become(command, &original);

    for (;;) {
        siginfo_t signal_info;
        int number = sigwaitinfo(&awaited, &signal_info), status;
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        if (number > 0 && number != SIGCHLD && !child_got_it_too(&signal_info, child))
            kill(child, number);
    }
}
