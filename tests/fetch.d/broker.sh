# shellcheck shell=bash
# Real clients of the Docker broker, and the root of a small image with a real Redis.
conda_packages docker-cli docker-compose
npm_packages testcontainers@10

debian_root bookworm root --variant=extract --include=redis-tools,busybox-static
# Debian ships the server as this program, which goes by the name that it is started under.
ln -s redis-check-rdb root/usr/bin/redis-server
for applet in $(root/bin/busybox --list); do
  [[ -e root/bin/$applet ]] || ln -s busybox "root/bin/$applet"
done
install -d -m 1777 root/tmp
tar -C root --exclude=./dev/* --exclude=./usr/share --exclude=./var/* -cf redis.tar .
rm -rf root
