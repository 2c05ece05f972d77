# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# With default buffers, no sample is lost to a slow disk or to strangers.
# vm: --icount --cpus 1 --slow-disk 50

. /share/guest.sh

# Fifty programs give hundreds of files to write and to copy.
mkdir /tmp/many
for n in $(seq 50); do cp workloads/lives-a "/tmp/many/$n"; done
cat >/tmp/busy <<-END
	for program in /tmp/many/*; do \$program alone 2; echo 1 >$FS/dump; done
END
for options in --rate=50000 '-g -e TIMER --rate=4000' '-g --rate=10000'; do
	echo "== A disk that takes 50 ms for each sync, $options"
	# shellcheck disable=SC2086 # They are several words.
	operf -d /disk/session $options sh /tmp/busy 2>/tmp/summary
	contains "$(cat /tmp/summary)" '^operf: [0-9]+ samples of [A-Z]+, 0 lost'
	due="0.3 * ${options##*=}"
	within work_a "$(samples_in work_a --session-dir=/disk/session)" "$due * 0.98" "$due * 1.09"
	# A few samples in the kernel's entry code have no stack to follow.
	within "stacks left out" "$(stat_of backtrace_aborted)" 0 8
done

echo "== Strangers with deep stacks, while the daemon is held up"
mkfifo /tmp/go /tmp/done
(read -r _ </tmp/go && paused workloads/ordinary 50 deep && echo >/tmp/done) &
operf -g -e TIMER --rate=4000 sh -c 'echo >/tmp/go; workloads/calls-unchained 1; cat /tmp/done'
within "stacks left out" "$(booked backtrace_aborted)" 0 2
equal "samples lost" "$(sheet lost all)" 0
within "the strangers' samples" "$(sheet filtered all)" 195 330
