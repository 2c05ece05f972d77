# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh disable=SC2034
#
# What the comparisons with OProfile 0.9.9 share. The user's installation is in /share/stock.

. /share/guest.sh

# It has its prefix compiled in.
STOCK=$(cat /share/prefix)
mkdir -p "$STOCK"
mount --bind /share/stock "$STOCK"
export LD_LIBRARY_PATH="$STOCK/lib" PATH="$PATH:/usr/local/bin"
mkdir -p /usr/local/bin
ln -s "$STOCK/bin/objdump" /usr/local/bin

# from stock|ours PROGRAM: its path.
from() { if [ "$1" = stock ]; then echo "$STOCK/bin/$2"; else echo "/usr/bin/$2"; fi; }

# mix CONTROL DAEMON: from now on, "control" is the first's opcontrol with the second's daemon.
mix() {
	echo "== opcontrol: $1, oprofiled and ophelp: $2"
	rm -rf /tmp/mix /root/.oprofile /var/lib/oprofile
	mkdir /tmp/mix
	ln -s "$(from "$1" opcontrol)" "$(from "$2" oprofiled)" "$(from "$2" ophelp)" /tmp/mix
	ln -s "$STOCK/bin/op-check-perfevents" /tmp/mix
}
control() { OPDIR=/tmp/mix /tmp/mix/opcontrol "$@"; }

# stock_samples_in SYMBOL [ARGUMENT...]
stock_samples_in() {
	local symbol=$1
	shift
	"$STOCK/bin/opreport" -l -n "$@" 2>/dev/null | awk -v symbol="$symbol" '$NF == symbol' | sum
}

kernel_range() { awk '$3 == "_stext" || $3 == "_etext" { print $1 }' /proc/kallsyms | paste -sd ,; }

# reload [PARAMETER...]: fresh modules.
reload() {
	! grep -q oprofilefs /proc/mounts || umount $FS
	! grep -q '^oprofile ' /proc/modules || rmmod oprofile
	! grep -q '^oprofile_glue ' /proc/modules || rmmod oprofile_glue
	modprobe oprofile "$@"
}
