package trino

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// Session is what holds for every statement of a client.
type Session struct {
	Source     string // names the client in the cluster's list of queries
	TimeZone   string
	Properties map[string]string
}

// Client runs statements, each by itself. It is safe for concurrent use.
//
// The driver repeats a request that is answered with 429, 502, 503 or 504, as the
// protocol prescribes. That cannot run a statement twice: a POST only registers
// it, and it starts when the link in the answer is followed. Nor does database/sql
// repeat one, since the driver reports a bad connection only before it has sent anything.
type Client struct {
	db        *sql.DB
	transport transport
	address   Address
}

// unlimited lifts the driver's limit of ten hours; the cluster has its own.
const unlimited = 100 * 24 * time.Hour

// Connect prepares a client. It does not reach the cluster yet.
func Connect(a Address, s Session) (*Client, error) {
	server := url.URL{Scheme: "http", User: a.user, Host: a.host}
	if a.tls {
		server.Scheme = "https"
	}
	transport, err := newTransport(a)
	if err != nil {
		return nil, err
	}
	connector, err := trino.NewConnector(&trino.Config{
		ServerURI: server.String(), Catalog: a.Catalog, Schema: a.Schema, AccessToken: a.token, HTTPClient: &http.Client{Transport: transport},
		Source: s.Source, TimeZone: s.TimeZone, SessionProperties: s.Properties, Language: "en-US",
		QueryTimeout: new(unlimited), RequestRetryTimeout: new(retryTime),
	})
	if err != nil {
		return nil, errors.New(a.mask(err.Error()))
	}
	return &Client{db: sql.OpenDB(connector), transport: transport, address: a}, nil
}

// Close lets go of the connections.
func (c *Client) Close() {
	_ = c.db.Close()
	c.transport.CloseIdleConnections()
}

// Exec runs a statement, and returns how many rows it wrote or removed.
func (c *Client) Exec(ctx context.Context, statement string) (int64, error) {
	ctx, abandon := c.transport.follow(ctx)
	result, err := c.db.ExecContext(ctx, statement)
	if err != nil {
		abandon()
		return 0, c.explain(ctx, err)
	}
	return result.RowsAffected()
}

// query hands a query's rows to read, whose own errors pass unchanged.
func (c *Client) query(ctx context.Context, query string, read func(*sql.Rows) error) error {
	ctx, abandon := c.transport.follow(ctx)
	rows, err := c.db.QueryContext(ctx, query)
	if err != nil {
		abandon()
		return c.explain(ctx, err)
	}
	defer rows.Close()
	err = read(rows)
	if err = cmp.Or(c.explain(ctx, rows.Err()), err); err != nil {
		abandon() // before Close, which would wait for the next rows
	}
	return err
}

func stream[Cell any](ctx context.Context, c *Client, query string, visit func([]Cell) error, destination func(*Cell) any) error {
	return c.query(ctx, query, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		cells, into := make([]Cell, len(names)), make([]any, len(names))
		for i := range cells {
			into[i] = destination(&cells[i])
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(into...); err == nil {
				err = visit(cells)
			}
		}
		return err
	})
}

// Scan streams the rows of a query whose columns are text, numbers or truth values. A row is valid during its visit only.
func (c *Client) Scan(ctx context.Context, query string, visit func([]sql.NullString) error) error {
	return stream(ctx, c, query, visit, func(cell *sql.NullString) any { return cell })
}

// Values is Scan with the driver's own values: nil, bool, int64, float64, string, []byte or time.Time.
func (c *Client) Values(ctx context.Context, query string, visit func([]driver.Value) error) error {
	return stream(ctx, c, query, visit, func(cell *driver.Value) any { return (*any)(cell) })
}

// Column is a column of a query's result.
type Column struct {
	Name             string
	Type             string // in lower case; with its parameters only for an array, a map or a row
	Precision, Scale int    // the precision is also that of a time's seconds
}

// Columns returns those of a FROM item, and reads no row.
func (c *Client) Columns(ctx context.Context, item string) (columns []Column, err error) {
	err = c.query(ctx, "SELECT * FROM "+item+" LIMIT 0", func(rows *sql.Rows) error {
		types, err := rows.ColumnTypes()
		for _, t := range types {
			precision, scale, _ := t.DecimalSize()
			columns = append(columns, Column{t.Name(), strings.ToLower(t.DatabaseTypeName()), int(precision), int(scale)})
		}
		return err
	})
	return columns, err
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
