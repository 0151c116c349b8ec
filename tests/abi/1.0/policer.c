/* Greets whoever connects to port 4001 in the sandbox, and says when the run is over. */
#include <copilot_here/plugin.h>
#include <sys/socket.h>
#include <unistd.h>

static const ch_gate gate = {CH_ENTRY(ch_gate), .entry.flags = CH_ENTRY_CLAIMED, .port = 4001};

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    return host->add(host, plan, &gate.entry, err);
}

static int greet(const ch_host *host, int listener, void *data, ch_error *err)
{
    (void)data;
    int fd = accept(listener, NULL, NULL);
    *(int *)host->state += 1;
    return write(fd, "hello\n", 6) == 6 && close(fd) == 0 ? 0 : ch_fail(err, "cannot greet");
}

static int attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    int listener;
    if (host->listen(host, sandbox, &gate, &listener, err) < 0)
        return -1;
    host->watch(host, listener, greet, NULL);
    return 0;
}

static int stop(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    (void)plan;
    (void)err;
    host->say(host, CH_LEVEL_INFO, "greeted %d", *(int *)host->state);
    return 0;
}

static const ch_ops ops = {.size = sizeof ops, .adjust = adjust, .attach = attach, .stop = stop};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 90, .name = "greeter", .help = "for tests",
          .state_size = sizeof(int), .ops = &ops)
