/* git-sign-gate ADDRESS SIGNER... signs commits and tags for a sandbox. Its standard input is a
 * listening socket. A client sends one object and shuts down its side. If the object's committer or
 * tagger has the e-mail address ADDRESS, the client gets the output of the command SIGNER, and
 * otherwise the reason for the refusal. A confined child process reads and checks the client's
 * bytes. */
#include "mount/git/signable.h"
#include "util/confine.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/spawn.h"

#include <signal.h>

enum {
    READ_SECONDS = 20,
    SIGN_SECONDS = 120, /* the user may have to type a passphrase or touch a key */
};

static void reply(int client, const char *text)
{
    (void)ch_write_all(client, text, strlen(text));
}

/* Runs in the child. Writes the object to `approved` if it may be signed. */
static int check_request(int client, int approved, const char *address)
{
    CH_AUTO_STRBUF ch_strbuf object = {0};
    ch_error err;
    alarm(READ_SECONDS);
    const char *fault = NULL;
    if (ch_confine(&(ch_confinement){0}, &err) < 0)
        fault = err.message;
    else if (ch_read_all(client, SIGNABLE_LIMIT, &object) < 0)
        fault = "a commit or tag of more than 1 MiB is not signed";
    else
        fault = signable_fault(object.data, object.length, address);
    if (fault)
        reply(client, fault);
    return fault || ch_write_all(approved, object.data, object.length) < 0;
}

static void serve(int client, const char *address, const char *const *signer)
{
    char name[] = "object.XXXXXX";
    CH_AUTO_FD int object = mkostemp(name, O_CLOEXEC);
    if (object < 0 || unlink(name) < 0 || ch_set_blocking(client, true) < 0)
        return;
    pid_t checker = fork();
    if (checker == 0) {
        close(STDIN_FILENO);
        _exit(check_request(client, object, address));
    }
    if (checker < 0 || ch_wait(checker) != 0 || lseek(object, 0, SEEK_SET) < 0)
        return;
    CH_AUTO_STRBUF ch_strbuf signature = {0};
    ch_error err;
    const ch_process process = {.argv = signer, .in = CH_FD(object)};
    if (ch_run(&process, SIGN_SECONDS, &signature, &err) == 0) {
        reply(client, ch_strbuf_text(&signature));
        return;
    }
    reply(client, "signing failed on the host; unlock your key there, and try again: ");
    reply(client, err.message);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        (void)fputs("git-sign-gate is started by copilot_here --sign-commits\n", stderr);
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)ch_set_blocking(STDIN_FILENO, true);
    for (;;) {
        CH_AUTO_FD int client = accept(STDIN_FILENO, NULL, NULL);
        if (client < 0 && errno != EINTR && errno != ECONNABORTED)
            return 1;
        if (client >= 0 && fcntl(client, F_SETFD, FD_CLOEXEC) == 0)
            serve(client, argv[1], (const char *const *)argv + 2);
    }
}
