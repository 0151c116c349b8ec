/* Generates /etc/hosts and /etc/resolv.conf for a sandbox. */
#include "etc.h"

#include "uplink.h"
#include "util/file.h"
#include "util/text.h"

enum {
    HOST_FILE_LIMIT = 16 << 20
};

/* Errors are ignored: without the host's file, the sandbox only resolves fewer names. */
static void add_host_file(const char *path, ch_strbuf *text)
{
    ch_error ignored;
    (void)ch_read_file(path, HOST_FILE_LIMIT, text, &ignored);
}

char *etc_hosts(bool online)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_puts(&text, "127.0.0.1 localhost " CH_SANDBOX_HOSTNAME "\n::1 localhost\n");
    if (online)
        add_host_file("/etc/hosts", &text);
    return ch_strbuf_take(&text);
}

char *etc_resolver(bool online)
{
    CH_AUTO_STRBUF ch_strbuf original = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRVEC ch_strvec lines = {0};
    if (online) {
        ch_strbuf_puts(&text, "nameserver " SANDBOX_RESOLVER "\n");
        add_host_file("/etc/resolv.conf", &original);
    }
    ch_strvec_split(&lines, original.data, "\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        CH_EACH_STRING (keyword, CH_LIST("search", "domain", "options"))
            if (ch_skip_prefix(line, keyword))
                ch_strbuf_printf(&text, "%s\n", line);
    return ch_strbuf_take(&text);
}
