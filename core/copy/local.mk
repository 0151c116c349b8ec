copilot_here_SOURCES += %D%/copy.h %D%/mounts.c %D%/records.h %D%/volume.c

pkglibexec_PROGRAMS += %D%/copy-files
COPY_FILES_SHARED = %D%/apply.c %D%/fetch.c %D%/folder.c %D%/frames.c %D%/send.c %D%/trees.c
%C%_copy_files_SOURCES = $(COPY_FILES_SHARED) %D%/failure.c %D%/files_main.c \
	%D%/folder.h %D%/frames.h %D%/trees.h
%C%_copy_files_LDADD = $(CONFINE_LIB) $(UTIL)

FUZZ_TARGETS += copy_frames
copy_frames_FUZZ_FILES = $(COPY_FILES_SHARED)
copy_frames_FUZZ_FLAGS = -Wl,--wrap=record_begin,--wrap=fsync,--wrap=syncfs

# The peer runs in any image, so it is built as the guest is.
PEER_OWN = %D%/peer.c %D%/peer.h %D%/peer_serve.c
PEER_INPUTS = $(PEER_OWN) %D%/failure.c %D%/folder.c %D%/folder.h %D%/frames.c %D%/frames.h \
	sdk/util/base.c sdk/util/file.c sdk/util/path.c sdk/util/remove.c sdk/util/socket.c \
	sdk/util/strbuf.c sdk/util/strvec.c sdk/util/tcp.c sdk/util/text.c
guestexec_SCRIPTS += %D%/copy-peer-$(HOST_ARCH)
if OTHER_GUEST
guestexec_SCRIPTS += %D%/copy-peer-$(OTHER_ARCH)
endif
EXTRA_DIST += $(PEER_OWN)

%D%/copy-peer-$(HOST_ARCH): $(PEER_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GUEST_CC) $(GUEST_BUILD)

%D%/copy-peer-$(OTHER_ARCH): $(PEER_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(OTHER_GUEST_CC) $(GUEST_BUILD)
