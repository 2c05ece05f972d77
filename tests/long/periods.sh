# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The daemon closes profiles without losing or doubling a sample, keeps some, and spools them.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

S=/var/lib/oprofile
periods() { find $S/samples -maxdepth 1 -name 'period-2*' | wc -l; }
work() { for _ in $(seq "$1"); do workloads/lives-a crowd 4 workloads/lives-b && sleep 0.1; done; }

opcontrol --rate=4000 --rotate=1
start_counted
work 40
opcontrol --shutdown
# The work takes a little over four seconds, and the stop ends a last period.
within periods "$(periods)" 5 12
equal "a spool or a sender, unasked" "$(find $S -name spool)$(pidof opsend)" ''
books() { opreport --books 'session:period-*' | awk -v column="$1" '$1 == "all" { print $column }' | sum; }
equal "samples in all the books" "$(books 6)" "$(since stored | xargs -n 1 | sum)"
equal "those that are reported" "$(reported 'session:period-*')" "$(books 7)"
equal "those that the kernel has recorded" "$(stat_of sample_recorded)" "$(books 7)"
equal "samples lost" "$(books 10)" 0
within work_a "$(samples_in work_a 'session:period-*')" 940 1100
refused 'Other profiles have samples, such as session:period-2' opreport

refused 'from 1 to' opcontrol --rotate=0
refused 'http://HOST:PORT' opcontrol --send=pyroscope
refused 'password' opcontrol --send=http://a:b@127.0.0.1:9
refused "root's rights" opcontrol --send=http://127.0.0.1:9 --send-user=root
refused 'needs --rotate' opcontrol --send=http://127.0.0.1:9 --rotate=none
refused 'through sudo' env SUDO_UID=65534 opcontrol --send=http://127.0.0.1:9

# The guest has no network, so the server is away. An earlier release has left a spool.
mkdir $S/samples/period-mine $S/spool
head -c 1048576 /dev/zero >$S/spool/0-old.part
opcontrol --keep=2 --send=http://127.0.0.1:9 --send-labels=env=test --send-spool=1 --start
work 30
until sender=$(pidof opsend); do sleep 0.1; done
sleep 2
status=$(cat "/proc/$sender/status")
contains "$status" '^Uid:(.65534){4}$'
contains "$status" '^Gid:(.65534){4}$'
contains "$status" '^CapPrm:.0+$'
refused denied as_user "ls $S/outbox/spool"
refused denied as_user "ls /proc/$sender/cwd/"
kill -KILL "$sender"
work 20
opcontrol --shutdown
equal "periods kept" "$(periods) $(ls -d $S/samples/period-mine)" "2 $S/samples/period-mine"
within "profiles in the spool" "$(find $S/outbox/spool -name 'period-*.pb.gz' | wc -l)" 5 30
within "its KiB" "$(du -k $S/outbox/spool | cut -f1)" 1 1024
zcat $S/outbox/spool/*.pb.gz | strings | grep -c work_b
for message in 'has to wait: cannot reach' 'opsend has ended' 'spool is full, so "0-old.part"'; do
	contains "$(cat $S/samples/oprofiled.log)" "$message"
done

mkdir /tmp/theirs
chown nobody /tmp/theirs
refused 'only root can change' opcontrol --session-dir=/tmp/theirs/session --start
refused 'only root can change' opcontrol --send=none --send-labels=none --send-spool=none \
	--mode=timer --callgraph=8 --stack-copy=4096 --start
