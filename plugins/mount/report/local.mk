if PLUGIN_REPORT
plugin_LTLIBRARIES += %D%/report.la
%C%_report_la_SOURCES = %D%/report.c %D%/places.c %D%/places.h %D%/findings.c %D%/findings.h
%C%_report_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_report_la_LIBADD = $(TREE) $(GIT) $(UTIL) $(CJSON_LIBS)
endif
