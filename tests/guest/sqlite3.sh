# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# operf's hardware profile of Debian's own sqlite3 agrees with perf's.
# vm: --icount --cpus 2 --shared-cpus --disk

. /share/guest.sh

cat >/tmp/work.sql <<-'END'
	create table rows(id integer primary key, name text, weight real);
	with recursive series(n) as (select 1 union all select n + 1 from series where n < 40000)
		insert into rows select n, printf('%08x', n * 2654435761 % 4294967296), n / 7.0 from series;
	create index names on rows(name);
	select count(*), round(sum(weight)) from rows where name like '%a%b%';
END
set -- chroot /disk/debian /usr/bin/sqlite3 /var/rows.db '.read /tmp/work.sql'

operf --rate=10000 "$@" >/tmp/answer 2>/tmp/summary
cat /tmp/summary
contains "$(cat /tmp/summary)" '^operf: [0-9]{4,} samples of HWSAMPLING, 0 lost$'
contains "$(cat /tmp/summary)" '%  sqlite3VdbeExec  \(libsqlite3\.so\.0\.8\.6\)'
lacks "$(opreport -l 2>&1)" warning

rm /disk/debian/var/rows.db
equal "its answer under perf" "$(record --no-buildid -- "$@")" "$(cat /tmp/answer)"
perf report -i /tmp/perf.data --symfs /disk/debian --stdio -n -q --sort symbol \
	--dsos libsqlite3.so.0.8.6 2>/dev/null >/tmp/perf.txt
opreport -l -n libsqlite3.so.0.8.6 >/tmp/ours.txt

# like_perf WHAT OURS PERFS: two counts of one thing, within four standard deviations.
like_perf() { within "$1, $2 to perf's $3; the square of that" $((($2 - $3) * ($2 - $3))) 0 "16 * ($2 + $3)"; }
like_perf "samples in the library" "$(sum </tmp/ours.txt)" "$(awk '{ print $2 }' /tmp/perf.txt | sum)"
awk '$4 ~ /^sqlite3[A-Za-z0-9_]*$/ && $2 >= 15 { print $4, $2 }' /tmp/perf.txt >/tmp/largest
within "functions to compare" "$(wc -l </tmp/largest)" 6 30
while read -r name count; do
	like_perf "$name" "$(awk -v name="$name" '$NF == name' /tmp/ours.txt | sum)" "$count"
done </tmp/largest

echo '== The profile keeps its names when the package is removed'
rm /disk/debian/usr/lib/s390x-linux-gnu/libsqlite3.so.0.8.6
equal "lines that differ" "$(opreport -l -n libsqlite3.so.0.8.6 2>/dev/null | grep -cvxFf /tmp/ours.txt)" 0
