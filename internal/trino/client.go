package trino

import (
	"context"
	"database/sql"
	"net/url"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// Session is what holds for every statement of a client.
type Session struct {
	Source     string // names the client in the cluster's list of queries
	TimeZone   string
	Properties map[string]string
}

// Client runs statements, each by itself. It is safe for concurrent use. The
// driver repeats a request that is answered with 429, 502, 503 or 504, as the protocol prescribes.
type Client struct {
	db      *sql.DB
	address Address
}

// unlimited lifts the driver's limit of ten hours; the cluster has its own.
const unlimited = 100 * 24 * time.Hour

// Connect prepares a client. It does not reach the cluster yet.
func Connect(a Address, s Session) (*Client, error) {
	server := url.URL{Scheme: "http", User: a.user, Host: a.host}
	if a.tls {
		server.Scheme = "https"
	}
	connector, err := trino.NewConnector(&trino.Config{
		ServerURI: server.String(), Catalog: a.Catalog, Schema: a.Schema, AccessToken: a.token, SSLCertPath: a.authority,
		Source: s.Source, TimeZone: s.TimeZone, SessionProperties: s.Properties, Language: "en-US",
		QueryTimeout: new(unlimited), RequestRetryTimeout: new(retryTime),
	})
	if err != nil {
		return nil, err
	}
	return &Client{db: sql.OpenDB(connector), address: a}, nil
}

// Close lets go of the connections.
func (c *Client) Close() { _ = c.db.Close() }

// Exec runs a statement, and returns how many rows it wrote or removed.
func (c *Client) Exec(ctx context.Context, statement string) (int64, error) {
	result, err := c.db.ExecContext(ctx, statement)
	if err != nil {
		return 0, c.explain(ctx, err)
	}
	return result.RowsAffected()
}

// Scan streams the rows of a query whose columns are text, numbers or truth values. A row is valid during its visit only.
func (c *Client) Scan(ctx context.Context, query string, visit func([]sql.NullString) error) error {
	rows, err := c.db.QueryContext(ctx, query)
	if err != nil {
		return c.explain(ctx, err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return c.explain(ctx, err)
	}
	cells, into := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		into[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := visit(cells); err != nil {
			return err
		}
	}
	return c.explain(ctx, rows.Err())
}

// Texts returns all the rows of a small query. NULL reads as "".
func (c *Client) Texts(ctx context.Context, query string) (rows [][]string, err error) {
	err = c.Scan(ctx, query, func(cells []sql.NullString) error {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.String
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}
