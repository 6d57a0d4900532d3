#!/bin/sh
# How this fixture was written, by the first release (commit c546b90), given as the argument.
# It stands for users' marts, so never write it again with a later build.
set -eu
tidemark=$(realpath "$1")
cd "$(dirname "$0")"
rm -f mart.duckdb* shop.db*
sqlite3 shop.db "
create table customers (id integer primary key, name text, country text, updated_at datetime);
create table orders (id integer primary key, customer_id integer, day date, item text, units integer);
insert into customers values (1, 'Harbour Books', 'NO', '2026-01-01 08:00:00'), (2, 'Alpine Cycles', 'CH', '2026-01-01 08:00:00'), (3, 'Fjord Foods', 'NO', '2026-01-01 08:00:00');
with recursive n(i) as (select 1 union all select i + 1 from n where i < 60)
insert into orders select i, 1 + i % 3, date('2026-01-01', '+' || i || ' days'), case i % 4 when 0 then 'ink' when 1 then 'pen' else 'pad' end, 1 + i % 5 from n"
printf 'item,price\nink,4.50\npen,1.25\npad,3.00\nnib,0.40\n' >prices.csv
printf 'item,page\npen,home\npen,home\n' >clicks.csv
"$tidemark" capture install >/dev/null
"$tidemark" refresh

sqlite3 shop.db "
update customers set country = 'SE', updated_at = '2026-02-01 09:30:00' where id = 3;
update orders set units = 9 where id = 7;
delete from orders where id = 60"
printf 'item,price\nink,4.50\npen,1.25\npad,3.00\n' >prices.csv # the row of nib is kept
printf 'item,page\nink,search\n' >clicks.csv                    # and so are the first clicks
"$tidemark" refresh revenue clicks                              # the journal of orders waits for lagging

for name in customers orders prices clicks dim_customer fact_sales lagging revenue; do
	printf '== from %s order by all\n' "$name"
	"$tidemark" query --format csv "from $name order by all"
done >contents.txt
gzip -9n mart.duckdb shop.db
