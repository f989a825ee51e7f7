/* Runs a program one instruction at a time. Prints its maps, an empty line, and the address of each instruction. */
#include <elf.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long long address_of(pid_t child) {
    struct user_regs_struct registers = {0};
    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&registers, sizeof(registers)});
#ifdef __x86_64__
    return registers.rip;
#else
    return registers.pc;
#endif
}

int main(int argc, char **argv) {
    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
        execv(argv[1], argv + 1);
    int status = 0;
    if (child <= 0 || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status))
        return 1;

    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/maps", child);
    FILE *maps = fopen(path, "r");
    for (int letter; maps && (letter = getc(maps)) != EOF;)
        putchar(letter);
    putchar('\n');
    while (WIFSTOPPED(status)) {
        printf("%llx\n", address_of(child));
        if (ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) < 0 || waitpid(child, &status, 0) < 0)
            return 1;
    }
    return WEXITSTATUS(status);
}
