# shellcheck shell=bash
# gVisor from Debian's backports, and Debian's kernel for virtual machines. Both are only unpacked.
architecture=$(dpkg --print-architecture)
# shellcheck disable=SC2016 # the hooks' own shell expands these
debian_root bookworm root --variant=extract --include="runsc/bookworm-backports,linux-image-cloud-$architecture" \
  --setup-hook='sed -i -e "1!b" -e "p; s/ bookworm / bookworm-backports /" "$1/etc/apt/sources.list"'
mkdir bin
mv root/usr/bin/runsc bin/
mv root/boot root/lib/modules .
mkdir lib
mv modules lib/
rm -rf root
PATH=$PATH:/usr/sbin:/sbin depmod --basedir . "$(ls lib/modules)"
