# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# The facility's top rate on four busy CPUs, with the default buffers.
# vm: --cpus 4

. /share/bench.sh

opcontrol --rate=250000
for load in 'program 80 --threads 4' 'wide 50 20000 1000'; do
	opcontrol --reset
	opcontrol --start >/dev/null
	$load >/dev/null
	opcontrol --shutdown >/dev/null
	limit "Lost of $(sheet taken all) at 250 kHz on 4 CPUs: ${load%% *}" "$(sheet lost all)" 0
	limit "  due, but not taken, in %" \
		"$(calculate "100 - $(sheet taken all) * 100 / $(sheet due all)" 1 | sed 's/^-0.0$/0.0/')" 0.1
done
