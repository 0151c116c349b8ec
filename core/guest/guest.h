/* The parts of the guest, the first program in every sandbox. */
#ifndef CH_GUEST_GUEST_H
#define CH_GUEST_GUEST_H

#include "wire.h"

enum {
    GUEST_FAILED = 125,
    GUEST_GRACE_MS = 2000, /* for a command once the host has gone, and for the relay to drain */
};

/* Visits the NUL-ended texts of an order. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH(text, bytes)                                                                          \
    for (const char *text = (bytes)->data; text && text < (bytes)->data + (bytes)->length;         \
         text += strlen(text) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* main.c. Reports what failed with errno's text, and gives GUEST_FAILED. */
int guest_fail(const char *format, ...) CH_PRINTF(1, 2);

/* supervise.c. Obeys the link until it closes or the command ends, and gives the exit code. */
int guest_supervise(int link, bool relayed);
/* Kills every process below this one, which must be a subreaper. */
void guest_kill_descendants(void);

/* leader.c. In a new process: runs a WIRE_RUN's command, and gives its exit code. */
int guest_lead(const struct wire_header *order, const ch_strbuf *fields,
               const int sockets[WIRE_SOCKET_COUNT], int signals);

/* command.c. Becomes a WIRE_RUN's command, in a process group of its own. It returns only on
 * failure, with the exit code. */
int guest_become_command(const ch_strbuf *fields);
/* Makes that group the terminal's foreground, if there is a terminal. */
void guest_give_terminal(pid_t group);

/* environment.c */
void guest_set_variable(const char *assignment, ch_join join);
void guest_settle_term(void);
/* Applies the umask and limits that the host sent as variables, and saves the PATH for ~/.profile.
 */
void guest_apply_inheritance(void);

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
