if PLUGIN_REPORT
plugin_LTLIBRARIES += %D%/report.la
%C%_report_la_SOURCES = %D%/report.c %D%/agent_state.c %D%/agent_state.h
%C%_report_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_report_la_LIBADD = $(REPORT) $(TREE) $(GIT) $(UTIL) $(CJSON_LIBS)
endif
