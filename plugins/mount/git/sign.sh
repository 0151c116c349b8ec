#!/bin/sh
# Git's signing program inside the sandbox. It hands the commit or tag to the host, which has the key.
case " $* " in
  *" -bsau "*) ;;
  *) exec gpg "$@" ;; # git checks signatures with the same program
esac
reply=$(/run/copilot_here/guest call /run/git-signer.sock) || exit
case $reply in
  -----BEGIN*)
    printf '%s\n' "$reply"
    printf '[GNUPG:] BEGIN_SIGNING\n[GNUPG:] SIG_CREATED \n' >&2
    ;;
  *)
    # Older versions of git do not show this program's standard error, but they show their own.
    printf 'copilot_here: %s\n' "${reply:-the host gave no signature}" 2>/dev/null >>"/proc/$PPID/fd/2" ||
      printf 'copilot_here: %s\n' "$reply" >&2
    exit 1
    ;;
esac
