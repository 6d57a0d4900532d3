tables:
  # Each night's export replaces the last. One has an incrementing column, the other none.
  orders:
    file: orders.csv
    mode: append
    cursor: order_id
  clicks:
    file: clicks.csv
    mode: append
    batches: true

cubes:
  sold:
    from: orders
    dimensions: {product: [item]}
    measures: {units: sum(units), orders: count(*)}
  seen:
    from: clicks
    dimensions: {product: [item]}
    measures: {clicks: count(*)}
