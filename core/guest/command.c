/* The last steps in a command's own process: set its folder and environment, and execute it. */
#include "guest.h"

#include "symlinks.h"
#include "util/spawn.h"
#include "util/strvec.h"

#include <signal.h>

/* The exit codes that a shell uses for these failures. */
enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127,
};

void guest_give_terminal(pid_t group)
{
    /* SIGTTOU is blocked, so this works from the background. */
    (void)tcsetpgrp(STDIN_FILENO, group);
}

static void restore_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int execute(ch_strvec *argv)
{
    if (argv->count == 0) {
        CH_AUTO char *bash = ch_find_program("bash");
        ch_strvec_push(argv, bash ? "bash" : "sh");
    }
    execvp(argv->items[0], argv->items);
    int code = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
    guest_fail("cannot run %s in the sandbox", argv->items[0]);
    if (code == NOT_FOUND && !strchr(argv->items[0], '/'))
        (void)fputs("copilot_here: --help=image shows how to choose a system that has it\n",
                    stderr);
    return code;
}

int guest_exec_command(const ch_strbuf *fields)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    (void)setpgid(0, 0);
    guest_give_terminal(getpid());
    guest_make_symlinks();
    /* A field's first byte is its enum wire_field. For a variable that byte is WIRE_VARIABLE plus
     * the ch_join, which says how the value combines with an existing one. */
    EACH (field, fields) {
        const char *text = field + 1;
        if (field[0] == WIRE_ARGUMENT)
            ch_strvec_push(&argv, text);
        else if (field[0] != WIRE_FOLDER)
            guest_set_variable(text, (ch_join)(field[0] - WIRE_VARIABLE));
        else if (chdir(text) < 0 || setenv("PWD", text, 1) < 0)
            return guest_fail("cannot enter %s in the sandbox", text);
    }
    guest_fall_back_to_known_term();
    guest_apply_umask_and_limits();
    restore_signals();
    return execute(&argv);
}
