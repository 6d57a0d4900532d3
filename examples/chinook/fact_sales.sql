-- Each sale points to the version of its customer that was valid on its day.
select InvoiceLineId as line_id, InvoiceDate as sold_at, TrackId as track_id, customer_id,
       surrogate_key as customer_key, UnitPrice * Quantity as amount
from invoice_line
join invoice using (InvoiceId)
left join dim_customer on customer_id = CustomerId
 and InvoiceDate >= valid_from and (InvoiceDate < valid_to or valid_to is null)
