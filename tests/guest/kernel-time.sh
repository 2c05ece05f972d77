# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Kernel time goes to the program that has caused it, to its very end, and idle time to none.
# vm: --icount --cpus 1

. /share/guest.sh

cd workloads
opcontrol --no-vmlinux --separate=kernel --event=HWSAMPLING:30011 --start
# The time of an exit does not pass to the next process with that id.
for scene in crowd heirs; do
	./lives-a $scene 60 ./lives-b
	opcontrol --save=$scene
done
kernel_time() { reported session:"$1" image:lives-b lib-image:no-vmlinux; }
alone=$(kernel_time crowd)
# Each of its 30 runs takes from 0.2 to 1.2 million instructions there.
within "kernel samples of the twin" "$alone" "$(hardware_samples 6e6 30011)" "$(hardware_samples 36e6 30011)"
within "the same under one id" "$(kernel_time heirs)" "$alone * 0.87" "$alone * 1.13"

./calls 5 kernel
sleep 1
opcontrol --shutdown
within "yields of calls" "$(samples_in do_sched_yield image:calls)" 10 "$(reported image:calls lib-image:no-vmlinux) / 5"
equal "yields of others" "$(samples_in do_sched_yield image-exclude:calls)" 0

within "idle samples" "$(sheet idle all)" 170000 250000
contains "$(opreport 2>&1)" "^Idle: $(sheet idle all) of $(sheet taken all) HWSAMPLING samples"
