# The project of the mart that write.sh made.
time_zone: Europe/Oslo
capture_name: fixture
keep_log: 9999w
keep_journal: 9999w

sources:
  shop: sqlite:shop.db

tables:
  customers: {from: shop.customers, capture: trigger}
  orders: {from: shop.orders, indexes: [customer_id], loaded_at: loaded}
  prices: {file: prices.csv, key: [item], mode: upsert}
  clicks: {file: clicks.csv, mode: append}

entities:
  dim_customer:
    sql: select id as customer_id, name, country, updated_at from customers
    key: [customer_id]
    history: {track: [country], time: updated_at}
  fact_sales:
    sql: select o.id, o.customer_id, o.day, o.item, o.units * p.price as amount from orders o join prices p using (item)
    key: [id]
  lagging:
    sql: select item, sum(units) as units, max(day) as last_day from orders group by item having count(*) > 0
    key: [item]

cubes:
  revenue:
    from: fact_sales
    dimensions:
      time: {date: day, levels: [year, month]}
      place: {from: dim_customer, join: [customer_id], levels: [country]}
    measures:
      revenue: sum(amount)
      buyers: count(distinct customer_id)
