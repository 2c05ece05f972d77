# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# The disk fills, files are torn, and what was dumped stays.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor

. /share/faults.sh

# outage BEGIN END PATTERN: dumps fail with the cause in between, and nothing vanishes uncounted.
outage() {
	start_counted
	./program 5
	opcontrol --dump
	before=$(reported program)
	eval "$1"
	lives-a alone 5
	refused "$3" opcontrol --dump
	equal "samples from before" "$(reported program)" "$before"
	eval "$2"
	./program 5
	opcontrol --stop || true
	# Those of lives-a are 150, and the rest are of the tools and the kernel.
	within "samples that were not stored" "$(booked sample_lost_unwritten)" 150 "$(sheet taken all) - $(sheet idle all) - $before * 2"
	within "samples from before and after" "$(reported program)" "$before * 1.9" "$before * 2.1"
	check_sheet
	opcontrol --shutdown
}
fill_blocks() { ! dd if=/dev/zero of=$S/filler bs=4k 2>/dev/null; }
fill_inodes() {
	mkdir $S/filler
	for i in $(seq 1000); do true 2>/dev/null >"$S/filler/$i" || return 0; done
	fail "there are inodes left"
}

scenario F1 no space
mkdir -p $S && mount -t tmpfs -o size=8m,nr_inodes=600,mode=755 tmpfs $S
opcontrol --rate=10000 --image-cache=0
outage fill_blocks "rm $S/filler" 'No space left'
outage fill_inodes "rm -r $S/filler" 'No space left'
outage "mount --bind $S $S && mount -o remount,bind,ro $S" "umount $S" 'is read-only'
# It is still full at the end, so the loss can be written down only if the log's last block has room.
start_counted
./program 5
opcontrol --dump
fill_blocks
lives-a alone 5
refused 'No space left' opcontrol --shutdown
contains "$(opreport 2>&1)" '^warning: (the daemon .* could not store its last|[0-9]+ samples could not be stored)'
rm $S/filler
opcontrol --shutdown
contains "$(opreport 2>&1)" 'sampling ended unrecorded|samples could not be stored'
umount $S

opcontrol --rate=50000
(ulimit -n 32 && start_counted)
contains "$(cat "/proc/$(daemon)/limits")" 'open files +32 '
lives-a files 500
opcontrol --shutdown
within "sample files" "$(tally | cut -d' ' -f3)" 500 600
equal "samples lost" "$(sheet lost all)" 0
check_books

scenario F2 torn files
opcontrol --rate=50000
for _ in 1 2 3; do
	opcontrol --start
	./program 2
	opcontrol --dump
	before=$(reported program)
	lives-a files 100
	stop_in_a_write $S
	kill_daemon
	opreport >/dev/null 2>/tmp/warnings
	lacks "$(cat /tmp/warnings)" 'damaged|not a sample file'
	equal "samples dumped before" "$(reported program)" "$before"
done
opcontrol --start
equal "unfinished files" "$(find $S -name '.writing-*')" ''
opcontrol --shutdown

opcontrol --rate=1000
profile_of sh -c './program 5 && lives-a alone 5'
file=$(find $S/samples/current -path '*/program/*' -type f)
cp "$file" /tmp/sound
# damaged PATTERN COMMAND...
damaged() {
	local pattern=$1
	shift
	"$@"
	refused "program/HWSAMPLING.*$pattern" opreport -l
	within "samples of the rest" "$(tolerating samples_in work_a || true)" 10 20
	cp /tmp/sound "$file"
}
poke() { printf '%b' "$2" | dd of="$file" bs=1 seek="$1" conv=notrunc status=none; }
damaged 'not a sample file' truncate -s 0 "$file"
for length in 6 90 1000 100000000000; do damaged 'cut short or damaged' truncate -s $length "$file"; done
damaged 'version 0x99 is not supported' poke 7 '\x99'
damaged 'cut short or damaged' poke 88 '\xff'
finish
