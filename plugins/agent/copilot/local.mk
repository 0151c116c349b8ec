if PLUGIN_COPILOT
plugin_LTLIBRARIES += %D%/copilot.la
%C%_copilot_la_SOURCES = \
	%D%/copilot.c %D%/copilot.h \
	%D%/github.c \
	%D%/languages.c \
	%D%/models.c \
	%D%/rules.c \
	%D%/scopes.c \
	%D%/token.c
%C%_copilot_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_copilot_la_LIBADD = plugins/common/agent/libagent.la $(UTIL)

pkglibexec_PROGRAMS += %D%/copilot-get
%C%_copilot_get_SOURCES = %D%/get.c
%C%_copilot_get_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
%C%_copilot_get_LDADD = $(UTIL) $(CURL_LIBS)

copilotdir = $(pkgdatadir)
dist_copilot_DATA = %D%/github-copilot.ini
endif
