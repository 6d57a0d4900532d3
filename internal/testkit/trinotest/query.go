//go:build unix

package trinotest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// URL is the address of a catalog, or of one of its schemas.
func (c *Cluster) URL(path string) string { return "trino://test@" + c.Address() + "/" + path }

// Query runs a statement as any user of the cluster could, and returns its rows as text. NULL reads as "".
func (c *Cluster) Query(statement string) ([][]string, error) { return c.QueryWith(nil, statement) }

// QueryWith is Query with these session properties.
func (c *Cluster) QueryWith(properties map[string]string, statement string) ([][]string, error) {
	address, err := trino.Parse(c.URL(""), "")
	if err != nil {
		return nil, err
	}
	client, err := trino.Connect(address, trino.Session{Source: "test", TimeZone: "UTC", Properties: properties})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Texts(context.Background(), statement)
}

// CreateCatalog adds a catalog to the running cluster. Its name must need no quotes, which Trino would keep.
func (c *Cluster) CreateCatalog(name, connector string, properties map[string]string) error {
	_, err := c.Query(fmt.Sprintf("CREATE CATALOG %s USING %s WITH (%s)", name, connector,
		sqltext.List(slices.Sorted(maps.Keys(properties)), func(key string) string { return sqltext.Name(key) + " = " + sqltext.String(properties[key]) })))
	return err
}
