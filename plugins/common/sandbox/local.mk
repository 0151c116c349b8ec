# What the runtimes that need no engine share.
SANDBOX = %D%/libsandbox.la
SANDBOX_RELAY = %D%/librelay.la

if LINUX
noinst_LTLIBRARIES += %D%/libsandbox.la %D%/librelay.la
%C%_libsandbox_la_SOURCES = \
	%D%/etc.c %D%/etc.h \
	%D%/system.c %D%/system.h \
	%D%/uplink.c %D%/uplink.h
%C%_librelay_la_SOURCES = %D%/relay.c %D%/relay.h
endif
