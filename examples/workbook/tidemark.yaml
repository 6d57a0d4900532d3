tables:
  insert_only:
    file: sales.xlsx
    mode: append
    cursor: Modified_Date
  insert_update:
    file: sales.xlsx
    mode: upsert
    key: [ID]
  insert_update_delete:
    file: sales.xlsx
    key: [ID]

publish:
  qlik: {to: Sales.qvd, objects: [insert_update_delete]}
