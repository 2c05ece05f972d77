# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A sample gets the names of the build that ran, or none, whatever happens to its file.
# vm: --icount --cpus 1

. /share/guest.sh

W=/root/workloads
begin() {
	echo "== $1"
	opcontrol --reset
}
# Ten turns give 300 samples, less the half percent by which the interval is longer than asked.
run() { "$1" alone 10; }
# expect A B [WARNING]
expect() {
	opcontrol --dump
	opreport -l prog >/tmp/report 2>/tmp/warnings
	within work_a "$(awk '$NF == "work_a"' /tmp/report | sum)" "$1 * 0.98" "$1 * 1.01"
	within work_b "$(awk '$NF == "work_b"' /tmp/report | sum)" "$2 * 0.98" "$2 * 1.01"
	lacks "$(cat /tmp/report)" decoy
	if [ $# -eq 3 ]; then contains "$(cat /tmp/warnings)" "$3"; else lacks "$(cat /tmp/warnings)" warning; fi
}
counts_kept() { within "samples in prog" "$(reported prog)" "$1 * 0.98" "$1 * 1.01"; }
opcontrol --no-vmlinux --rate=10000 --start

for kind in lives no-id; do
	begin "a rebuild of $kind"
	rm -f /tmp/prog
	cp $W/$kind-a /tmp/prog
	run /tmp/prog
	opcontrol --dump
	touch -d '2001-01-01 00:00' /tmp/prog
	expect 300 0
	cp $W/$kind-b /tmp/prog
	run /tmp/prog
	expect 300 300 "/tmp/prog@[0-9a-f]{8} has changed since it was sampled. The session's copy"
	contains "$(cat /tmp/report)" ' prog +work_b$'
	contains "$(cat /tmp/report)" ' prog@[0-9a-f]{8} +work_a$'
	rm /tmp/prog
	expect 300 300 'has gone since'
done
oparchive -o /tmp/archive
# The directory stays, since the daemon may be adding to it.
copies=$(echo /var/lib/oprofile/images/*/tmp/prog)
for copy in $copies; do mv "$copy" "$copy.hidden"; done
expect 0 0 'has gone since it was sampled. It keeps its counts'
counts_kept 600
named work_a 300 archive:/tmp/archive prog
for copy in $copies; do mv "$copy.hidden" "$copy"; done

begin "code that lies far from its place in the file"
cp $W/scattered /tmp/prog
run /tmp/prog
expect 300 0

begin "stripped code"
rm /tmp/prog
cp $W/stripped /tmp/prog
run /tmp/prog
expect 0 0
counts_kept 300
rm /tmp/prog

begin "removed or renamed before the daemon looks"
vanish() {
	cp $W/lives-a /tmp/prog && run /tmp/prog && rm /tmp/prog
	cp $W/lives-b /tmp/prog && run /tmp/prog && mv /tmp/prog /tmp/moved
}
paused vanish
expect 300 0 'has gone since'
named work_b 300 moved

# The twins have one length, and here also one time.
begin "overwritten before the daemon looks"
overwrite() {
	cp -p $W/lives-a /tmp/prog && run /tmp/prog
	cp -p $W/lives-b /tmp/prog && run /tmp/prog
}
truncate -s 100000 $W/lives-a $W/lives-b
touch -r $W/lives-a $W/lives-b
paused overwrite
expect 0 300 'prog@unknown had changed or gone before it could be identified'
counts_kept 600

begin "given other times, rights and an owner before the daemon looks"
hand_over() {
	cp $W/lives-a /tmp/given && run /tmp/given
	chmod 700 /tmp/given && chown 65534 /tmp/given && touch -d '2001-01-01 00:00' /tmp/given
}
paused hand_over
opcontrol --dump
named work_a 300 given
lacks "$(opreport -l 2>&1)" warning

begin "a library that is overwritten while it is mapped"
mkfifo /tmp/in /tmp/out
overwrite_library() {
	cp $W/libtwin-a.so /tmp/library.so
	$W/lives-a tenant 1 /tmp/library.so <>/tmp/in >/tmp/out &
	read -r _ </tmp/out
	cp $W/libtwin-b.so /tmp/library.so
	echo >/tmp/in
	wait $!
}
for how in paused ''; do
	opcontrol --reset
	$how overwrite_library
	opcontrol --dump
	within "samples in the library" "$(reported library.so)" 294 303
	lacks "$(opreport -l 2>&1)" 'decoy| work_b$'
done

begin "a program on a container's own volume"
mkdir -p /srv/volume
paused unshare -m -p -f sh -ec \
	"mount -t tmpfs none /srv/volume; cp $W/lives-a /srv/volume/server; /srv/volume/server alone 10"
opcontrol --dump
named work_a 300 /srv/volume/server

begin "a system file that an upgrade replaces"
cp $W/lives-a /usr/bin/prog && run /usr/bin/prog
opcontrol --dump
cp $W/lives-b /usr/bin/prog.new && mv /usr/bin/prog.new /usr/bin/prog
expect 300 0 "has changed since it was sampled. The session's copy"

begin "a container with another program at that path"
contained() {
	unshare -m -p -f sh -ec "mount -t tmpfs none /tmp; cp $W/lives-a /tmp/prog; /tmp/prog alone 10"
}
paused contained
expect 300 0
run /tmp/prog
expect 300 300

begin "a chroot on overlayfs"
mkdir -p /tmp/layers/lower/lib /tmp/layers/upper /tmp/layers/work /tmp/jail
cp /lib/*.so.* /tmp/layers/lower/lib
cp $W/lives-a /tmp/layers/lower/prog
mount -t overlay -o lowerdir=/tmp/layers/lower,upperdir=/tmp/layers/upper,workdir=/tmp/layers/work \
	-o metacopy=on none /tmp/jail
chmod 711 /tmp/jail/prog
equal "blocks copied up" "$(stat -c %b /tmp/layers/upper/prog)" 0
chroot /tmp/jail /prog alone 10
umount /tmp/jail
rm -r /tmp/layers
expect 300 0 '/tmp/jail/prog has gone'

begin "a program whose mount has gone, and a trap where another was"
traps() {
	mount --bind $W/lives-a /tmp/prog
	(exec 5</tmp/prog && umount -l /tmp/prog && /proc/self/fd/5 alone 10)
	rm /tmp/prog
	cp $W/lives-b /tmp/prog && run /tmp/prog && ln -sf /proc/kmsg /tmp/prog
}
paused traps
expect 0 300 'has changed'
named work_a 300 /unknown
rm /tmp/prog

# A copy shows nobody more than its original did.
refused 'denied' su nobody -c 'cat /var/lib/oprofile/images/*/unknown'
opcontrol --shutdown

begin "without a cache"
opcontrol --image-cache=0 --start
contained
expect 0 0 'prog has no names, because no file of its build'
counts_kept 300
equal copies "$(find /var/lib/oprofile/images -type f ! -name CACHEDIR.TAG)" ''

echo "== a container's own debug file, after the container has gone"
opcontrol --shutdown
in_container() {
	operf unshare -m sh -ec "mkdir -p /srv /usr/lib/debug; mount -t tmpfs none /srv; cp $W/stripped /srv/server
		mount -t tmpfs none /usr/lib/debug; $1; exec /srv/server alone 100"
}
in_container true
equal "samples named without it" "$(samples_in work_a)" 0
id=$(echo oprofile_data/images/*/srv | cut -d/ -f3)
folder=/usr/lib/debug/.build-id/${id:0:2}
in_container "mkdir -p $folder; cp $W/lives-a $folder/${id:2}.debug"
named work_a 1194
