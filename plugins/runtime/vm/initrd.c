/* The initrd: an uncompressed cpio archive in the "newc" format, which the kernel unpacks. */
#include "machine.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"
#include "vm.h"

enum {
    FILE_LIMIT = 256 << 20,
    CONSOLE_MAJOR = 5,
    CONSOLE_MINOR = 1,
};

/* Adds the bytes, and then zeros up to the next multiple of four, as the format requires. */
static void add_padded(ch_strbuf *archive, const void *bytes, size_t length)
{
    ch_strbuf_add(archive, bytes, length);
    ch_strbuf_add(archive, "\0\0\0", -archive->length % 4);
}

/* The header's numbers are: inode, mode, UID, GID, link count, time, size, major and minor of the
 * file system's device, major and minor of a device file, the name's size, and a checksum. The only
 * device file here is the console. */
static void add_entry(ch_strbuf *archive, const char *name, unsigned mode, const ch_strbuf *content)
{
    bool device = S_ISCHR(mode);
    const size_t numbers[] = {0,
                              mode,
                              0,
                              0,
                              1,
                              0,
                              content ? content->length : 0,
                              0,
                              0,
                              device ? CONSOLE_MAJOR : 0,
                              device ? CONSOLE_MINOR : 0,
                              strlen(name) + 1,
                              0};
    ch_strbuf_puts(archive, "070701"); /* the magic number of "newc" */
    for (size_t i = 0; i < CH_COUNT(numbers); i++)
        ch_strbuf_printf(archive, "%08zX", numbers[i]);
    add_padded(archive, name, strlen(name) + 1);
    if (content)
        add_padded(archive, ch_strbuf_text(content), content->length);
}

static int add_file(ch_strbuf *archive, const char *name, const char *path, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf content = {0};
    int found = ch_read_file(path, FILE_LIMIT, &content, err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "%s is missing", path);
    add_entry(archive, name, S_IFREG | 0755, &content);
    return 0;
}

/* A line of modules.dep is "PATH: PATH...", and its modules load from the last to the first. One
 * that has no line is built into the kernel, or missing, which the boot will show. */
static void list_with_dependencies(const ch_strvec *lines, const char *module, ch_strvec *paths)
{
    CH_AUTO char *mark = ch_format("/%s.ko", module);
    CH_EACH_STRING (line, ch_strvec_list(lines)) {
        if (!memmem(line, strcspn(line, ":"), mark, strlen(mark)))
            continue;
        CH_AUTO_STRVEC ch_strvec needed = {0};
        ch_strvec_split(&needed, line, ": ");
        for (size_t i = needed.count; i-- > 0;)
            if (!ch_list_has(ch_strvec_list(paths), needed.items[i]))
                ch_strvec_push(paths, needed.items[i]);
        return;
    }
}

static int add_modules(ch_strbuf *archive, const char *folder, bool online, ch_error *err)
{
    CH_AUTO char *index = ch_path_join(folder, "modules.dep");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRVEC ch_strvec lines = {0};
    CH_AUTO_STRVEC ch_strvec paths = {0};
    int found = ch_read_file(index, FILE_LIMIT, &text, err);
    if (found <= 0)
        return found < 0 ? -1
                         : ch_fail(err, "%s is missing; make it with depmod, or correct vm.modules",
                                   index);
    ch_strvec_split(&lines, text.data, "\n");
    CH_EACH_STRING (
        module, CH_LIST("virtio_pci", "virtio_console", "virtiofs", online ? "virtio_net" : NULL))
        list_with_dependencies(&lines, module, &paths);
    add_entry(archive, MACHINE_MODULES, S_IFDIR | 0755, NULL);
    for (size_t i = 0; i < paths.count; i++) {
        CH_AUTO char *name =
            ch_format(MACHINE_MODULES "/%03zu-%s", i, ch_path_name(paths.items[i]));
        CH_AUTO char *path = ch_path_expand(paths.items[i], "/", folder);
        if (add_file(archive, name, path, err) < 0)
            return -1;
    }
    return 0;
}

int vm_write_initrd(const ch_host *host, const struct vm_parts *parts, bool online,
                    const char *path, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf archive = {0};
    CH_AUTO char *init = ch_path_join(host->paths->libexec, "vm-init");
    CH_AUTO char *folder = ch_path_parent(path);
    add_entry(&archive, "dev", S_IFDIR | 0755, NULL);
    add_entry(&archive, "dev/console", S_IFCHR | 0600, NULL);
    if (add_file(&archive, "init", init, err) < 0 ||
        (parts->modules && add_modules(&archive, parts->modules, online, err) < 0))
        return -1;
    add_entry(&archive, "TRAILER!!!", 0, NULL); /* ends a cpio archive */
    return ch_write_below(folder, ch_path_name(path), archive.data, archive.length, 0600, false,
                          err);
}
