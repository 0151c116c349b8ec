noinst_LTLIBRARIES += %D%/libagent.la
%C%_libagent_la_SOURCES = \
	%D%/agent.c %D%/agent.h \
	%D%/command.c \
	%D%/maintain.c \
	%D%/profile.c %D%/profile.h \
	%D%/reach.c \
	%D%/state.c \
	%D%/supply.c
%C%_libagent_la_LIBADD = plugins/common/store/libstore.la
