# What the runtimes with a kernel of their own share: see layout.h.
KERNEL_RUNTIME = %D%/libkernel.la plugins/common/engine/liblive.la $(IMAGE_STORE_LIB) $(JSON_LIB) \
	$(SANDBOX) $(UTIL)
KERNEL_START = %D%/libstart.la $(UTIL)
# The programs that run on the other kernel are static, so they compile these again.
KERNEL_INSIDE = %D%/inside.c %D%/inside.h %D%/setup.c \
	sdk/util/base.c sdk/util/file.c sdk/util/path.c sdk/util/socket.c sdk/util/spawn.c \
	sdk/util/strbuf.c sdk/util/strvec.c sdk/util/text.c
KERNEL_INSIDE_COMPILE = $(STATIC_COMPILE) -ffunction-sections -fdata-sections

if LINUX
noinst_LTLIBRARIES += %D%/libkernel.la %D%/libstart.la
%C%_libkernel_la_SOURCES = %D%/layout.h %D%/runtime.c %D%/runtime.h %D%/tree.c %D%/tree.h
%C%_libstart_la_SOURCES = %D%/start.c %D%/start.h %D%/setup.c %D%/setup.h \
	%D%/inside.c plugins/common/engine/mount_list.c
endif
