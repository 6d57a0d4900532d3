tables:
  customers:
    file: customers.csv
    key: [id]
  orders:
    file: orders.csv
    key: [id]

entities:
  sales_by_city:
    key: [city]
    sql: |
      select city, count(*) as orders, sum(amount) as revenue
      from orders join customers on customers.id = orders.customer_id
      group by city
