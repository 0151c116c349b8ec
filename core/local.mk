bin_PROGRAMS += copilot_here
copilot_here_SOURCES = %D%/main.c \
	%D%/approvals.c %D%/approvals.h \
	%D%/args.c %D%/args.h \
	%D%/builtin.c %D%/builtin.h \
	%D%/check.c %D%/check.h \
	%D%/commands.c %D%/commands.h \
	%D%/effects.c %D%/effects.h \
	%D%/engine_flags.c %D%/engine_flags.h \
	%D%/freeze.c %D%/freeze.h \
	%D%/help.c %D%/help.h \
	%D%/host.c %D%/host.h \
	%D%/ini_text.c %D%/ini_text.h \
	%D%/keep.c %D%/keep.h \
	%D%/kinds.c %D%/kinds.h \
	%D%/loader.c %D%/loader.h \
	%D%/loop.c %D%/loop.h \
	%D%/paths.c %D%/paths.h \
	%D%/place.c %D%/place.h \
	%D%/plan.c %D%/plan.h \
	%D%/plan_print.c %D%/plan_print.h \
	%D%/policy.c %D%/policy.h \
	%D%/request.c %D%/request.h \
	%D%/run.c %D%/run.h \
	%D%/runtimes.c %D%/runtimes.h \
	%D%/sandbox.c %D%/sandbox.h \
	%D%/save.c %D%/save.h \
	%D%/session.c %D%/session.h \
	%D%/settings.c %D%/settings.h \
	%D%/side.c %D%/side.h \
	%D%/sources.c %D%/sources.h \
	%D%/tables.c %D%/tables.h \
	%D%/trust.c %D%/trust.h \
	%D%/ui.c %D%/ui.h \
	%D%/values.c %D%/values.h
copilot_here_CPPFLAGS = $(AM_CPPFLAGS) $(INIH_CFLAGS) -DBINDIR='"$(bindir)"' \
	-DPLUGINDIR='"$(plugindir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	-DPKGDATADIR='"$(pkgdatadir)"' -DSYSCONFDIR='"$(sysconfdir)"'
copilot_here_LDADD = %D%/link/liblink.la $(UTIL) -lltdl $(INIH_LIBS) $(CJSON_LIBS)

EXEC_HOOKS += link-copilot-yolo
link-copilot-yolo:
	ln -sf copilot_here$(EXEEXT) "$(DESTDIR)$(bindir)/copilot_yolo$(EXEEXT)"

UNINSTALL_HOOKS += remove-copilot-yolo
remove-copilot-yolo:
	rm -f "$(DESTDIR)$(bindir)/copilot_yolo$(EXEEXT)"

FUZZ_TARGETS += settings_text
settings_text_FUZZ_FILES = %D%/ini_text.c %D%/values.c %D%/keep.c
settings_text_FUZZ_FLAGS = $(INIH_CFLAGS) $(INIH_LIBS)

FUZZ_TARGETS += command_line
command_line_FUZZ_FILES = %D%/args.c %D%/tables.c %D%/engine_flags.c %D%/values.c %D%/keep.c
