/*
 * Runs an engine's image build. Under Airlock, the build's steps join the network of an idle helper
 * sandbox (a side plan), which has only loopback and the proxy's gate. A build step cannot have
 * mounts, so the proxy's CA certificate is copied into each stage.
 */
#include "build.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#define EMPTY_IMAGE "localhost/copilot_here/empty:1"
#define TRUST_CONTEXT BUILD_OWN_FOLDER "/trust"
#define TRUST_IN_IMAGE "/etc/copilot_here-build"

enum {
    BUNDLE_LIMIT = 8 << 20
};

/* The extra state of a build that goes through the proxy. */
struct proxied {
    ch_sandbox *sandbox;
    ch_strvec arguments;
    ch_strbuf stage_start; /* instructions that follow each FROM */
};

bool build_network_is_run(CH_UNUSED const ch_host *host, const char *value)
{
    return ch_equal_any_case(value, "run");
}

bool build_uses_run_network(const ch_host *host, ch_layer highest, bool by_default)
{
    CH_EACH_VALUE (value, host, "image.build_network")
        if (value->layer <= highest)
            by_default = build_network_is_run(host, value->text);
    return by_default;
}

void build_split_instructions(const char *text, ch_strvec *instructions)
{
    CH_AUTO_STRBUF ch_strbuf joined = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        const char *line = text;
        text += length + (text[length] != '\0');
        while (length && strchr(" \t\r", line[length - 1]))
            length--;
        if (!length || line[strspn(line, " \t")] == '#')
            continue;
        bool continued = line[length - 1] == '\\';
        ch_strbuf_add(&joined, line, length - continued);
        if (!continued)
            ch_strvec_adopt(instructions, ch_trim(ch_strbuf_take(&joined)));
    }
    if (joined.length)
        ch_strvec_adopt(instructions, ch_trim(ch_strbuf_take(&joined)));
}

const char *build_arguments_of(const char *instruction, const char *keyword)
{
    CH_AUTO char *word = ch_copy_n(instruction, strcspn(instruction, " \t"));
    const char *rest = instruction + strlen(word);
    return ch_equal_any_case(word, keyword) ? rest + strspn(rest, " \t") : NULL;
}

/* Only the guest runs in the side sandbox, so its image needs no file at all. */
static int provide_empty_image(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    static const char empty_tar[1024];
    const ch_engine *engine;
    if (host->describe_engine(host, &engine, err) < 0)
        return -1;
    const ch_image_facts *facts;
    if (host->engine_with_image(host, EMPTY_IMAGE, &facts) == engine)
        return 0;
    const char *folder = host->place(plan)->folder;
    if (ch_write_below(folder, "empty.tar", empty_tar, sizeof empty_tar, 0600, false, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, engine->cli);
    ch_strvec_push(&argv, "import", host->keep(host, "%s/empty.tar", folder), EMPTY_IMAGE);
    return ch_run(&(ch_process){.argv = ch_strvec_list(&argv)}, 0, NULL, err) == 0 ? 0 : -1;
}

static int launch_side(const ch_host *host, const ch_plan *plan, ch_sandbox **sandbox,
                       ch_error *err)
{
    const ch_gate *outbound = (const ch_gate *)host->find(plan, ch_gate_kind, CH_ROLE_PROXY);
    if (!outbound)
        return ch_fail(err, "the run's network has no proxy that a build could use");
    ch_gate gate = *outbound;
    gate.outbound = CH_OUTBOUND_LOOPBACK;
    ch_plan *side;
    /* An empty ch_engine_flag forces this sandbox onto the container engine, which does the build
     * even if the run itself uses another runtime. */
    if (provide_empty_image(host, plan, err) < 0 || host->new_plan(host, &side, err) < 0 ||
        CH_ADD(host, side, err, ch_image, .reference = EMPTY_IMAGE, .required = true) < 0 ||
        CH_ADD(host, side, err, ch_engine_flag, .argv = (const char *const[]){NULL},
               .known = true) < 0 ||
        host->add(host, side, &gate.entry, err) < 0)
        return -1;
    return host->launch(host, side, NULL, sandbox, err);
}

static int write_trust_file(const char *context, const char *name, const char *text, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(TRUST_CONTEXT, name);
    return ch_write_below(context, path, text, strlen(text), 0644, false, err);
}

/* ARG gives a step the variables, and leaves none in the image. */
static int pass_trust(const ch_host *host, const ch_plan *plan, const char *context,
                      struct proxied *proxied, ch_error *err)
{
    const ch_variable *trust =
        (const ch_variable *)host->find(plan, ch_variable_kind, CH_ROLE_TRUST);
    const char *shared = trust ? ch_path_below(trust->value, CH_SANDBOX_SHARE) : NULL;
    if (!shared)
        return 0;
    CH_AUTO_STRBUF ch_strbuf bundle = {0};
    const char *share = host->place(host->plan_of(proxied->sandbox))->share;
    if (ch_read_below(share, shared, BUNDLE_LIMIT, &bundle, err) < 0 ||
        write_trust_file(context, "ca.pem", ch_strbuf_text(&bundle), err) < 0 ||
        write_trust_file(context, "apt.conf",
                         "Acquire::https::CaInfo \"" TRUST_IN_IMAGE "/ca.pem\";\n", err) < 0 ||
        write_trust_file(context, "wgetrc", "ca_certificate = " TRUST_IN_IMAGE "/ca.pem\n", err) <
            0)
        return -1;
    ch_strbuf_puts(&proxied->stage_start, "COPY " TRUST_CONTEXT "/* " TRUST_IN_IMAGE "/\n"
                                          "ARG APT_CONFIG=" TRUST_IN_IMAGE "/apt.conf\n"
                                          "ARG WGETRC=" TRUST_IN_IMAGE "/wgetrc\n");
    CH_EACH (ch_variable, variable, host, plan)
        if (ch_equal(variable->entry.role, CH_ROLE_TRUST) &&
            ch_equal(variable->value, trust->value))
            ch_strbuf_printf(&proxied->stage_start, "ARG %s=" TRUST_IN_IMAGE "/ca.pem\n",
                             variable->name);
    return 0;
}

static int open_proxy(const ch_host *host, const ch_plan *plan, const char *context,
                      struct proxied *proxied, ch_error *err)
{
    if (launch_side(host, plan, &proxied->sandbox, err) < 0)
        return ch_fail_within(err, "cannot give the build the run's network");
    /* Engines know these names, and pass them to each step without an ARG. */
    CH_EACH (ch_variable, variable, host, plan)
        if (ch_equal(variable->entry.role, CH_ROLE_PROXY) &&
            (ch_has_suffix(variable->name, "_PROXY") || ch_has_suffix(variable->name, "_proxy")) &&
            !ch_skip_prefix(variable->name, "NODE_"))
            ch_strvec_pushf(&proxied->arguments, "%s=%s", variable->name, variable->value);
    return pass_trust(host, plan, context, proxied, err);
}

/* An engine would give each step the user's own proxy, with its password. A later argument wins. */
static void withhold_proxies(ch_strvec *arguments)
{
    ch_strvec_push(arguments, "HTTP_PROXY=", "HTTPS_PROXY=", "FTP_PROXY=", "ALL_PROXY=",
                   "http_proxy=", "https_proxy=", "ftp_proxy=", "all_proxy=");
}

static int run_engine(const ch_host *host, const ch_plan *plan, const image_build *build,
                      struct proxied *proxied, const char *network, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_EACH_STRING (instruction, build->instructions)
        ch_strbuf_printf(
            &text, "%s\n%s", instruction,
            build_arguments_of(instruction, "FROM") ? ch_strbuf_text(&proxied->stage_start) : "");
    CH_AUTO_STRVEC ch_strvec arguments = {0};
    if (network)
        withhold_proxies(&arguments);
    ch_strvec_extend(&arguments, build->arguments);
    ch_strvec_extend(&arguments, ch_strvec_list(&proxied->arguments));
    CH_AUTO char *file = ch_path_join(host->place(plan)->folder, "Containerfile");
    const ch_build request = {.size = sizeof request,
                              .reference = build->reference,
                              .containerfile = file,
                              .context = build->context,
                              .arguments = ch_strvec_list(&arguments),
                              .target = build->target,
                              .network = network};
    if (ch_write_file(file, ch_strbuf_text(&text), 0600, false, err) < 0)
        return -1;
    return host->build_image(host, &request, err);
}

static int build_through_proxy(const ch_host *host, const ch_plan *plan, const image_build *build,
                               ch_error *err)
{
    struct proxied proxied = {0};
    int result = open_proxy(host, plan, build->context, &proxied, err);
    if (result == 0) {
        const char *id = host->place(host->plan_of(proxied.sandbox))->id;
        CH_AUTO char *network = ch_format("container:copilot_here-%s", id);
        if ((result = run_engine(host, plan, build, &proxied, network, err)) < 0)
            ch_error_suffix(
                err, "\nThe build went through Airlock, which lists each host that it blocked");
    }
    ch_error ignored;
    if (proxied.sandbox)
        (void)host->wait(host, proxied.sandbox, true, NULL, &ignored);
    ch_strvec_free(&proxied.arguments);
    ch_strbuf_free(&proxied.stage_start);
    return result;
}

int build_run(const ch_host *host, const ch_plan *plan, const image_build *build, ch_error *err)
{
    ch_network_mode mode = build->uses_run_network ? ch_network_of(host, plan) : CH_NETWORK_OPEN;
    if (ch_make_folders(build->context, 0700, err) < 0)
        return -1;
    if (mode != CH_NETWORK_OPEN && mode != CH_NETWORK_NONE)
        return build_through_proxy(host, plan, build, err);
    const char *network = mode == CH_NETWORK_NONE ? "none" : NULL;
    if (run_engine(host, plan, build, &(struct proxied){0}, network, err) == 0)
        return 0;
    if (network)
        return ch_fail_adding(err,
                              "\nThe build had no network, like the run. If a step above needed "
                              "a host, run once without --offline");
    if (!build->uses_run_network && ch_network_of(host, plan) != CH_NETWORK_OPEN)
        return ch_fail_adding(err, "\n--build-network=run gives the build this run's network");
    return -1;
}
