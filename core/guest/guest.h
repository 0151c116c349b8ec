/* The parts of the guest, the first program in every sandbox. */
#ifndef CH_GUEST_GUEST_H
#define CH_GUEST_GUEST_H

#include "wire.h"

enum {
    GUEST_FAILED = 125,
    /* How long a command gets to end after a hang-up, and the relay to send its last bytes. */
    GUEST_GRACE_MS = 2000,
};

/* Visits each NUL-terminated string in the bytes of an order, which is a message from the
 * monitor. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH(text, bytes)                                                                          \
    for (const char *text = (bytes)->data; text && text < (bytes)->data + (bytes)->length;         \
         text += strlen(text) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* main.c. Reports what failed with errno's text, and gives GUEST_FAILED. */
int guest_fail(const char *format, ...) CH_PRINTF(1, 2);

/* supervise.c. Carries out the monitor's orders from the link until it closes or the command ends,
 * and gives the exit code. */
int guest_supervise(int link, bool relayed);
/* Kills every process below this one, which must be a subreaper. */
void guest_kill_descendants(void);

/* leader.c. In a new process: runs a WIRE_RUN's command, and gives its exit code. */
int guest_run_leader(const struct wire_header *order, const ch_strbuf *fields,
                     const int sockets[WIRE_SOCKET_COUNT], int signals);

/* command.c. Executes a WIRE_RUN's command, in a process group of its own. It returns only on
 * failure, with the exit code. */
int guest_exec_command(const ch_strbuf *fields);
/* Makes that group the terminal's foreground, if there is a terminal. */
void guest_give_terminal(pid_t group);

/* environment.c */
void guest_set_variable(const char *assignment, ch_join join);
/* Sets TERM to xterm-256color or xterm if the sandbox has no terminfo entry for its value. */
void guest_fall_back_to_known_term(void);
/* Applies the umask and limits that the host sent as variables. Also copies PATH to
 * COPILOT_HERE_PATH, from which ~/.profile restores it in a login shell. */
void guest_apply_umask_and_limits(void);

/* gates.c. The socket that a WIRE_LISTEN or WIRE_DIAL asks for, or -1 and errno. */
int guest_open_socket(const struct wire_header *order, const ch_strbuf *bytes);

/* meet.c. The guest and its relay find each other by the run's ID. Both give a link, or -1. */
int guest_await_relay(const char *id);
int guest_call_from_relay(const char *id);

/* relay.c. Joins the stream on standard input and output to the guest, and serves the gates. */
int guest_relay(int link);

/* tools.c */
int guest_probe(char **words);
/* Lets a plugin's script use a gate, in an image that has no program for that. */
int guest_call_socket(const char *path);
int guest_session_info(void);

#endif
