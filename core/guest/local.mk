# The guest runs in any image, so it is a static Linux program with a compiler of its own.
GUEST_RESOLVER = \
	%D%/outbound/first_bytes.c %D%/outbound/first_bytes.h %D%/outbound/names.c %D%/outbound/names.h
GUEST_OWN = $(GUEST_RESOLVER) %D%/outbound/handshake.c %D%/outbound/intercept.c \
	%D%/outbound/listeners.c %D%/outbound/outbound.c %D%/outbound/outbound.h \
	%D%/outbound/start.h \
	%D%/leader.c %D%/pump.c %D%/pump.h %D%/streams.c %D%/streams.h %D%/symlinks.c %D%/symlinks.h \
	%D%/command.c %D%/environment.c %D%/gates.c %D%/guest.h %D%/main.c %D%/meet.c \
	%D%/mux.c %D%/mux.h %D%/relay.c %D%/supervise.c %D%/tools.c %D%/wire.c %D%/wire.h
GUEST_INPUTS = $(GUEST_OWN) sdk/include/copilot_here/plugin.h sdk/util/copier.c \
	sdk/util/base.c sdk/util/file.c sdk/util/path.c sdk/util/socket.c sdk/util/spawn.c \
	sdk/util/strbuf.c sdk/util/strvec.c sdk/util/tcp.c sdk/util/text.c
GUEST_BUILD = -std=gnu11 -D_GNU_SOURCE -I$(srcdir)/sdk/include -I$(srcdir)/sdk $(WARNING_CFLAGS) \
	$(GUEST_CFLAGS) -static -pthread -ffunction-sections -fdata-sections -Wl,--gc-sections \
	-o $@ $(filter %.c,$^)

guestexecdir = $(pkglibexecdir)
guestexec_SCRIPTS = %D%/guest-$(HOST_ARCH)
if OTHER_GUEST
guestexec_SCRIPTS += %D%/guest-$(OTHER_ARCH)
endif
CLEANFILES += $(guestexec_SCRIPTS)
EXTRA_DIST += $(GUEST_OWN)

%D%/guest-$(HOST_ARCH): $(GUEST_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GUEST_CC) $(GUEST_BUILD)

%D%/guest-$(OTHER_ARCH): $(GUEST_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(OTHER_GUEST_CC) $(GUEST_BUILD)

FUZZ_TARGETS += resolver
resolver_FUZZ_FILES = $(GUEST_RESOLVER)

# What serves the platforms whose engines run in a virtual machine.
powershelldir = $(pkgdatadir)/powershell/CopilotHere
dist_powershell_DATA = \
	contrib/powershell/CopilotHere/CopilotHere.psd1 contrib/powershell/CopilotHere/CopilotHere.psm1
EXTRA_DIST += contrib/check-macos
