noinst_LTLIBRARIES += %D%/libreport.la
%C%_libreport_la_SOURCES = %D%/findings.c %D%/findings.h %D%/places.c %D%/places.h
REPORT = %D%/libreport.la
