# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/stock.sh
#
# The actions work on a running daemon in every mix, with the kernel's names and call graphs.
# vm: --icount --cpus 1

. /share/stock.sh

for parts in 'stock stock' 'stock ours' 'ours stock'; do
	# shellcheck disable=SC2086 # Two words.
	mix $parts
	control --init
	put hwsampling/hwsampler 0
	put timer/interval_ns 100000
	# Only OProfile's own pair needs to be told where the kernel lies.
	range=''
	[ "$parts" != 'stock stock' ] || range=--kernel-range=$(kernel_range)
	control --vmlinux=/boot/vmlinux ${range:+"$range"} --callgraph=16 --separate=kernel --start

	./program 0 --yields 20000
	insmod /share/external/spinner.ko
	control --save=first
	within "kernel samples" "$(stock_samples_in __schedule session:first)" 10 "$(reported session:first) / 4"
	within "samples of a new module" "$(opreport -l -n session:first spinner 2>/dev/null | sum)" 100 "$(reported session:first)"
	rmmod spinner

	./program 10
	control --reset
	workloads/calls 10
	control --stop
	control --dump
	equal "samples from before the reset" "$(samples_in sixty_percent)" 0
	for reader in stock ours; do
		OPREPORT=$(from $reader opreport) list_arcs >/tmp/arcs
		check_call_graph
	done
	contains "$(control --status)" '^Daemon paused: pid'
	control --deinit
	lacks "$(cat /proc/modules /proc/mounts)" '^oprofile |oprofilefs'
	equal daemons "$(pidof oprofiled)" ''
done
