# What the runtimes that need no engine share.
SANDBOX = %D%/libsandbox.la

if LINUX
noinst_LTLIBRARIES += %D%/libsandbox.la
%C%_libsandbox_la_SOURCES = \
	%D%/etc.c %D%/etc.h \
	%D%/system.c %D%/system.h \
	%D%/uplink.c %D%/uplink.h

pkglibexec_PROGRAMS += %D%/sandbox-supervisor
%C%_sandbox_supervisor_SOURCES = %D%/supervisor.c %D%/supervisor.h %D%/relay.c %D%/relay.h
%C%_sandbox_supervisor_LDADD = $(SANDBOX) $(UTIL) -lpthread
endif
