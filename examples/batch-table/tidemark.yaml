tables:
  suppliers:
    file: suppliers.csv
    key: [SupplierID]
    cursor: LastUpdated
    mode: upsert
