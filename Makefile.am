# One non-recursive build: each folder adds to these lists in its own local.mk.
ACLOCAL_AMFLAGS = -I m4

plugindir = $(pkglibdir)/plugins

AM_CPPFLAGS = -include config.h -I$(srcdir)/sdk/include -I$(srcdir)/sdk -I$(srcdir)/plugins \
	$(CJSON_CFLAGS) $(MD_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) $(SANITIZER_FLAGS) -fvisibility=hidden \
	-ffunction-sections -fdata-sections
AM_LDFLAGS = $(TRIM_LDFLAGS)
PLUGIN_LDFLAGS = $(AM_LDFLAGS) $(FEW_MAPPINGS_LDFLAGS) -module -avoid-version -shared -shrext .so
UTIL = sdk/libutil.la

bin_PROGRAMS =
pkglibexec_PROGRAMS =
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_PROGRAMS =
dist_man_MANS =
man_MANS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md docs
# Targets that run after installing programs, after installing data, and on uninstalling.
EXEC_HOOKS =
DATA_HOOKS = remove-libtool-files
UNINSTALL_HOOKS = remove-plugins
# tests/fuzz/NAME_fuzz.c is listed here as NAME, with NAME_FUZZ_FILES and NAME_FUZZ_FLAGS.
FUZZ_TARGETS =

include sdk/local.mk
include core/local.mk
include core/guest/local.mk
include core/link/local.mk
include core/copy/local.mk
include plugins/common/agent/local.mk
include plugins/common/clone/local.mk
include plugins/common/engine/local.mk
include plugins/common/git/local.mk
include plugins/common/http/local.mk
include plugins/common/json/local.mk
include plugins/common/image/local.mk
include plugins/common/report/local.mk
include plugins/common/sandbox/local.mk
include plugins/common/kernel/local.mk
include plugins/common/store/local.mk
include plugins/common/tree/local.mk
include plugins/runtime/docker/local.mk
include plugins/runtime/podman/local.mk
include plugins/runtime/bwrap/local.mk
include plugins/runtime/kubernetes/local.mk
include plugins/runtime/gvisor/local.mk
include plugins/runtime/vm/local.mk
include plugins/agent/copilot/local.mk
include plugins/agent/profile/local.mk
include plugins/image/engine-flags/local.mk
include plugins/image/variants/local.mk
include plugins/image/devcontainer/local.mk
include plugins/mount/workspace/local.mk
include plugins/mount/environment/local.mk
include plugins/mount/extra/local.mk
include plugins/mount/git/local.mk
include plugins/mount/guard/local.mk
include plugins/mount/report/local.mk
include plugins/mount/branch/local.mk
include plugins/mount/undo/local.mk
include plugins/mount/toolchain/local.mk
include plugins/mount/sudo/local.mk
include plugins/policer/airlock/local.mk
include plugins/policer/docker-broker/local.mk
include plugins/policer/oci-runtime/local.mk
include plugins/policer/ports/local.mk
include plugins/command/local.mk
include contrib/local.mk
include tests/local.mk

install-exec-hook: $(EXEC_HOOKS)
install-data-hook: $(DATA_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)

# Plugins load by their .so path, and a .la file beside one could redirect that.
remove-libtool-files:
	rm -f "$(DESTDIR)$(plugindir)"/*.la

remove-plugins:
	for plugin in $(notdir $(plugin_LTLIBRARIES:.la=.so)); do \
		rm -f "$(DESTDIR)$(plugindir)/$$plugin"; \
	done

.PHONY: $(EXEC_HOOKS) $(DATA_HOOKS) $(UNINSTALL_HOOKS)
