-- SPDX-License-Identifier: MIT OR Apache-2.0
--
-- Fills a table with @rows rows, and then indexes and searches it.
create table rows(id integer primary key, name text, weight real);
with recursive series(n) as (select 1 union all select n + 1 from series where n < @rows)
	insert into rows select n, printf('%08x', n * 2654435761 % 4294967296), n / 7.0 from series;
create index names on rows(name);
select count(*), round(sum(weight)) from rows where name like '%a%b%';
