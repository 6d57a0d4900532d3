tables:
  customer: {file: data/Customer.csv, key: [CustomerId]}
  invoice: {file: data/Invoice.csv, key: [InvoiceId]}
  invoice_line: {file: data/InvoiceLine.csv, key: [InvoiceLineId]}
  track: {file: data/Track.csv, key: [TrackId]}
  genre: {file: data/Genre.csv, key: [GenreId]}

entities:
  dim_customer:
    kind: dimension
    sql: select CustomerId as customer_id, Country as country, City as city, Email as email from customer
    key: [customer_id]
    history: {track: [country, city]}
  dim_track:
    kind: dimension
    sql: select TrackId as track_id, t.Name as track, g.Name as genre from track t left join genre g using (GenreId)
    key: [track_id]
  fact_sales:
    kind: fact
    sql_file: fact_sales.sql
    key: [line_id]

cubes:
  revenue:
    from: fact_sales
    dimensions:
      time: {date: sold_at, levels: [year, month]}
      geography: {from: dim_customer, join: [customer_id], as_of: sold_at, levels: [country, city]}
      music: {from: dim_track, join: [track_id], levels: [genre]}
    measures:
      revenue: sum(amount)
      buyers: count(distinct customer_id)
      per_buyer: round(revenue / buyers, 2)
