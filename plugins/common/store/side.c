#include "common/store/side.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    OUTPUT_LIMIT = 4 << 20,
    STDERR_LIMIT = 1000
};

int side_get_image(const ch_host *host, const ch_image *image, ch_error *err)
{
    const ch_image_facts *facts;
    if (host->inspect_image(host, image->reference, &facts, err) < 0)
        return -1;
    if (facts->id)
        return 0;
    if (image->no_pull)
        return ch_fail(err, "the engine does not have %s, and pulling is off; pull it first",
                       image->reference);
    return host->pull_image(host, image->reference, err);
}

int side_plan(const ch_host *host, const char *image, const char *const *argv, ch_plan **plan,
              ch_error *err)
{
    if (host->new_plan(host, plan, err) < 0 ||
        (image && CH_ADD(host, *plan, err, ch_image, .reference = image, .required = true) < 0))
        return -1;
    return CH_ADD(host, *plan, err, ch_command, .argv = argv);
}

/* Output goes to a file. A pipe could fill up and block the command while we wait for it to end. */
static int open_capture(const ch_place *place, const char *name, ch_error *err)
{
    return ch_open_below(place->folder, name, O_RDWR | O_CREAT | O_TRUNC, 0600, err);
}

static int fail_with_stderr(int fd, int code, ch_error *err)
{
    char text[STDERR_LIMIT + 1] = "";
    if (pread(fd, text, STDERR_LIMIT, 0) > 0 && *ch_trim(text))
        return ch_fail(err, "%s", text);
    return ch_fail(err, "it exited with %d", code);
}

int side_run(const ch_host *host, ch_plan *plan, bool show_errors, ch_strbuf *output, ch_error *err)
{
    CH_AUTO_FD int out = open_capture(host->place(plan), "output", err);
    CH_AUTO_FD int errors = open_capture(host->place(plan), "errors", err);
    const int streams[] = {-1, output ? out : -1, show_errors ? STDERR_FILENO : errors};
    ch_sandbox *sandbox;
    int code;
    if (out < 0 || errors < 0 || host->launch(host, plan, streams, &sandbox, err) < 0 ||
        host->wait(host, sandbox, false, &code, err) < 0)
        return -1;
    if (code != 0)
        return fail_with_stderr(errors, code, err);
    if (output && (lseek(out, 0, SEEK_SET) < 0 || ch_read_all(out, OUTPUT_LIMIT, output) < 0))
        return ch_fail_errno(err, "cannot read its output");
    return 0;
}
