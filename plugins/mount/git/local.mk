if PLUGIN_GIT
plugin_LTLIBRARIES += %D%/git.la
%C%_git_la_SOURCES = %D%/git.c %D%/git.h %D%/config-copy.c %D%/config-writer.h %D%/read-only.c \
	%D%/gate.c %D%/inside.c %D%/missing.c %D%/placeholder.c %D%/protect.c %D%/watched-paths.c \
	%D%/signing.c %D%/ssh.c %D%/ssh-hosts.c %D%/work-tree.c
%C%_git_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_git_la_LIBADD = plugins/common/store/libstore.la $(TREE) $(GIT) $(UTIL)

pkglibexec_PROGRAMS += %D%/ssh-agent-gate %D%/git-sign-gate
%C%_ssh_agent_gate_SOURCES = %D%/ssh-agent-gate.c
%C%_ssh_agent_gate_LDADD = $(UTIL)
%C%_git_sign_gate_SOURCES = %D%/git-sign-gate.c %D%/signable.c %D%/signable.h
%C%_git_sign_gate_LDADD = $(CONFINE_LIB) $(UTIL)

gitscriptsdir = $(pkgdatadir)/git
dist_gitscripts_DATA = %D%/check-switch.sh %D%/sign.sh %D%/wrapper.sh

# This library runs inside the sandbox, so the guest's compilers build it.
CONFIG_WRITER_BUILD = -std=gnu11 -D_GNU_SOURCE $(WARNING_CFLAGS) -O2 -fPIC -fno-stack-protector \
	$(filter -g -ffile-prefix-map=%,$(GUEST_CFLAGS)) -c -o $@.o $<
CONFIG_WRITER_LINK = -shared -nostdlib -o $@ $@.o && rm $@.o
configwriterexecdir = $(pkglibexecdir)
configwriterexec_SCRIPTS = %D%/config-writer-$(HOST_ARCH).so
if OTHER_GUEST
configwriterexec_SCRIPTS += %D%/config-writer-$(OTHER_ARCH).so
endif
CLEANFILES += $(configwriterexec_SCRIPTS)

%D%/config-writer-$(HOST_ARCH).so: %D%/config-writer.c %D%/config-writer.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GUEST_CC) $(CONFIG_WRITER_BUILD) && \
		$(GUEST_CC) $(CONFIG_WRITER_LINK)

%D%/config-writer-$(OTHER_ARCH).so: %D%/config-writer.c %D%/config-writer.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(OTHER_GUEST_CC) $(CONFIG_WRITER_BUILD) && \
		$(OTHER_GUEST_CC) $(CONFIG_WRITER_LINK)

FUZZ_TARGETS += signable
signable_FUZZ_FILES = %D%/signable.c
endif
EXTRA_DIST += %D%/config-writer.c

# Every set-up of the differential test on every runtime, which is too slow for each change.
check-git: stage
	$(srcdir)/tests/fetch git
	$(STAGED) $(srcdir)/tests/testbed env TEST_GIT_MATRIX=1 /usr/bin/python3 -m pytest -q \
		$(abs_srcdir)/tests/system/test_git_differential.py
.PHONY: check-git
