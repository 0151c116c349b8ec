bin_PROGRAMS += copilot_here
copilot_here_SOURCES = %D%/main.c \
	%D%/base/keep.c %D%/base/keep.h \
	%D%/base/paths.c %D%/base/paths.h \
	%D%/base/ui.c %D%/base/ui.h \
	%D%/client/attach.c \
	%D%/client/foreground.c %D%/client/foreground.h \
	%D%/client/join.c %D%/client/join.h \
	%D%/client/list.c \
	%D%/client/named_run.c %D%/client/named_run.h \
	%D%/client/plain_run.c %D%/client/plain_run.h \
	%D%/client/sandboxes.h \
	%D%/client/stop.c \
	%D%/client/terminal.c %D%/client/terminal.h \
	%D%/command_line/args.c %D%/command_line/args.h \
	%D%/command_line/builtin.c %D%/command_line/builtin.h \
	%D%/command_line/commands.c %D%/command_line/commands.h \
	%D%/command_line/help.c %D%/command_line/help.h \
	%D%/command_line/request.c %D%/command_line/request.h \
	%D%/guest/pump.c \
	%D%/loader/abi.c %D%/loader/abi.h \
	%D%/loader/host.c %D%/loader/host.h \
	%D%/loader/loader.c %D%/loader/loader.h \
	%D%/loader/names.c %D%/loader/names.h %D%/loader/names_1_0.inc \
	%D%/loader/tables.c %D%/loader/tables.h \
	%D%/monitor/connection.c %D%/monitor/connection.h \
	%D%/monitor/escapes.c %D%/monitor/escapes.h \
	%D%/monitor/job.c %D%/monitor/job.h \
	%D%/monitor/life_cycle.c %D%/monitor/life_cycle.h \
	%D%/monitor/loop.c %D%/monitor/loop.h \
	%D%/monitor/messages.c %D%/monitor/messages.h \
	%D%/monitor/named.c %D%/monitor/named.h \
	%D%/monitor/output_log.c %D%/monitor/output_log.h \
	%D%/monitor/peer.c %D%/monitor/peer.h \
	%D%/monitor/plain.c %D%/monitor/plain.h \
	%D%/monitor/protocol.c %D%/monitor/protocol.h \
	%D%/monitor/record.c %D%/monitor/record.h \
	%D%/monitor/requests.c %D%/monitor/requests.h \
	%D%/monitor/sandbox.c %D%/monitor/sandbox.h \
	%D%/monitor/side.c %D%/monitor/side.h \
	%D%/monitor/variables.c %D%/monitor/variables.h \
	%D%/plan/check.c %D%/plan/check.h \
	%D%/plan/freeze.c %D%/plan/freeze.h \
	%D%/plan/kinds.c %D%/plan/kinds.h \
	%D%/plan/lasting_home.c %D%/plan/lasting_home.h \
	%D%/plan/place.c %D%/plan/place.h \
	%D%/plan/plan.c %D%/plan/plan.h \
	%D%/plan/plan_print.c %D%/plan/plan_print.h \
	%D%/plan/planning.c %D%/plan/planning.h \
	%D%/plan/runtimes.c %D%/plan/runtimes.h \
	%D%/plan/session.c %D%/plan/session.h \
	%D%/plan/shape.c %D%/plan/shape.h \
	%D%/plan/symlinks.c %D%/plan/symlinks.h \
	%D%/settings/approvals.c %D%/settings/approvals.h \
	%D%/settings/effects.c %D%/settings/effects.h \
	%D%/settings/ini_text.c %D%/settings/ini_text.h \
	%D%/settings/model.c %D%/settings/model.h \
	%D%/settings/policy.c %D%/settings/policy.h \
	%D%/settings/remembered.c %D%/settings/remembered.h \
	%D%/settings/save.c %D%/settings/save.h \
	%D%/settings/settings.c %D%/settings/settings.h \
	%D%/settings/sources.c %D%/settings/sources.h \
	%D%/settings/trust.c %D%/settings/trust.h
copilot_here_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/%D% $(INIH_CFLAGS) -DBINDIR='"$(bindir)"' \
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
settings_text_FUZZ_FILES = %D%/settings/ini_text.c %D%/base/keep.c
settings_text_FUZZ_FLAGS = -I$(srcdir)/%D% $(INIH_CFLAGS) $(INIH_LIBS)

FUZZ_TARGETS += command_line
command_line_FUZZ_FILES = %D%/command_line/args.c %D%/loader/abi.c %D%/loader/tables.c \
	%D%/loader/names.c plugins/image/engine-flags/engine_flags.c %D%/base/keep.c
command_line_FUZZ_FLAGS = -I$(srcdir)/%D%
