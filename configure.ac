AC_INIT([copilot_here], [2026.12.25], [], [copilot_here])

# After each test Autoconf removes a crash dump named core, which here is a folder of sources.
rm () {
  for ch_word
  do
    shift
    test "$ch_word" = core || set -- "$@" "$ch_word"
  done
  command rm "$@"
}

AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_LN_S
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AS_CASE([$host_os], [linux*], [linux=yes], [linux=no])
AM_CONDITIONAL([LINUX], [test "$linux" = yes])

# The guest is a static Linux program, whatever the host is.
AC_ARG_VAR([GUEST_CC], [C compiler for the guest of the host's architecture (default: CC)])
AC_ARG_VAR([GUEST_CFLAGS], [flags for GUEST_CC (default: CFLAGS)])
AC_ARG_VAR([OTHER_GUEST_CC], [C compiler for a second guest, of the other of amd64 and arm64])
AS_IF([test -z "$GUEST_CC" && test "$linux" = no],
  [AC_MSG_ERROR([set GUEST_CC to a compiler for Linux, such as "zig cc -target aarch64-linux-musl"])])
: "${GUEST_CC:=$CC}" "${GUEST_CFLAGS:=$CFLAGS}"
AS_CASE([$host_cpu],
  [x86_64], [HOST_ARCH=amd64 OTHER_ARCH=arm64],
  [aarch64|arm64], [HOST_ARCH=arm64 OTHER_ARCH=amd64],
  [HOST_ARCH=$host_cpu OTHER_ARCH=amd64])
AC_SUBST([HOST_ARCH])
AC_SUBST([OTHER_ARCH])
AC_DEFINE_UNQUOTED([HOST_ARCH], ["$HOST_ARCH"], [The architecture, as images name it.])
AM_CONDITIONAL([OTHER_GUEST], [test -n "$OTHER_GUEST_CC"])

# Each bundled plugin gets --disable-NAME and the conditional PLUGIN_NAME.
m4_foreach_w([name],
  [docker podman bwrap gvisor vm
   copilot profile variants devcontainer workspace environment extra git guard report branch
   undo sudo toolchain airlock docker-broker oci-runtime ports kubernetes],
  [AC_ARG_ENABLE(name, [AS_HELP_STRING([--disable-]name, [leave out the ]name[ plugin])])
   AS_CASE([name-$linux], [bwrap-no | gvisor-no | vm-no], [enable_[]AS_TR_SH(name)=no])
   AM_CONDITIONAL([PLUGIN_]AS_TR_CPP(name), [test "$enable_[]AS_TR_SH(name)" != no])
])

AC_CHECK_HEADER([ltdl.h], [], [AC_MSG_ERROR([libltdl's headers are missing])])
PKG_CHECK_MODULES([CJSON], [libcjson])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([MD], [libmd])
AS_IF([test "$enable_copilot" != no], [PKG_CHECK_MODULES([CURL], [libcurl])])
AS_IF([test "$enable_undo" != no], [PKG_CHECK_MODULES([CRYPTO], [libcrypto])])
AS_IF([test "$linux" = yes], [
  PKG_CHECK_MODULES([SECCOMP], [libseccomp])
  PKG_CHECK_MODULES([ARCHIVE], [libarchive])
])

AS_IF([test "$enable_airlock" != no || test "$enable_docker_broker" != no], [
  relay=yes
  PKG_CHECK_MODULES([EVENT], [libevent_core])
  PKG_CHECK_MODULES([OPENSSL], [openssl >= 3.0])
  PKG_CHECK_MODULES([HTTP], [libllhttp],
    [AC_DEFINE([HAVE_LLHTTP], [1], [Whether llhttp stands in place of http-parser.])],
    [AC_CHECK_HEADER([http_parser.h], [HTTP_LIBS=-lhttp_parser],
      [AC_MSG_ERROR([llhttp or http-parser is needed])])])
])
AS_IF([test "$enable_docker_broker" != no], [PKG_CHECK_MODULES([ZLIB], [zlib])])
AS_IF([test "$enable_airlock" != no], [
  PKG_CHECK_MODULES([NGHTTP2], [libnghttp2 >= 1.43])
  PKG_CHECK_MODULES([DECOMPRESSORS], [zlib libbrotlidec libzstd])
])
AM_CONDITIONAL([HTTP_RELAY], [test "$relay" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [cmocka=yes], [cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$cmocka" = yes])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wwrite-strings -Wvla -Wundef -Wpointer-arith"
# Tables name the fields that they need, and an error's message is cut to fit on purpose.
WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
#ifdef __clang__
#error
#endif
]])], [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-format-truncation"])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build all but the guest with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

# Each plugin links the whole helper library and keeps what it uses.
AS_IF([test "$linux" = yes], [TRIM_LDFLAGS=-Wl,--gc-sections], [TRIM_LDFLAGS=-Wl,-dead_strip])
AC_SUBST([TRIM_LDFLAGS])
# Every start maps every plugin, and this halves the number of mappings for each.
AS_IF([test "$linux" = yes], [FEW_MAPPINGS_LDFLAGS=-Wl,-z,noseparate-code])
AC_SUBST([FEW_MAPPINGS_LDFLAGS])

AC_CONFIG_FILES([Makefile sdk/copilot_here.pc sdk/copilot_here-util.pc])
AC_OUTPUT
