package trino

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/trino"
)

// exactness is the session properties without which connectors leave out the
// columns that they have no type for, or may round numbers.
var exactness = map[string]string{
	"unsupported_type_handling": "CONVERT_TO_VARCHAR",
	"decimal_rounding_mode":     "UNNECESSARY",
	"number_rounding_mode":      "UNNECESSARY", // Oracle's
}

// session is a sqlread.Session.
type session struct{ *trino.Client }

// connect sets exactness for the catalog, and for any other that a query may name.
// Trino refuses a property that a connector lacks, so it is first asked which there are.
func (c *catalog) connect(ctx context.Context, tables []*project.Table) (s session, err error) {
	settings := trino.Session{Source: "tidemark", TimeZone: "UTC"}
	if s.Client, err = trino.Connect(c.address, settings); err != nil {
		return s, err
	}
	properties, err := sqlread.All(ctx, s, "SHOW SESSION LIKE '%.%'")
	if s.Close(); err != nil {
		return s, err
	}
	settings.Properties = map[string]string{}
	for _, row := range properties {
		owner, name, _ := strings.Cut(row[0], ".")
		names := func(t *project.Table) bool { return strings.Contains(strings.ToLower(t.Query+t.Where), owner) }
		if wanted := exactness[name]; wanted != "" && !strings.EqualFold(row[1], wanted) && (owner == c.address.Catalog || slices.ContainsFunc(tables, names)) {
			settings.Properties[row[0]] = wanted
		}
	}
	s.Client, err = trino.Connect(c.address, settings)
	return s, err
}

// Query implements sqlread.Session. Moments are given as text, in UTC.
func (s session) Query(ctx context.Context, statement string, visit func([]driver.Value) error) error {
	return explained(s.Values(ctx, statement, func(row []driver.Value) error {
		for i, value := range row {
			if moment, ok := value.(time.Time); ok {
				row[i] = moment.UTC().Format(time.DateTime + ".999999999")
			}
		}
		return visit(row)
	}))
}

// parser returns a function that checks a statement without running it.
func (s session) parser(ctx context.Context) func(statement string) error {
	return func(statement string) error {
		_, err := sqlread.All(ctx, s, "EXPLAIN (TYPE VALIDATE) "+statement)
		return err
	}
}

const asText = "have the database cast it to text, in a view or in a `query` on TABLE(system.query(…))"

// explained adds a remedy to Trino's errors, and marks those that may pass.
func explained(err error) error {
	failure, ok := errors.AsType[*trino.Error](err)
	if !ok {
		return err
	}
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(failure.Message, part) })
	}
	switch {
	case failure.Lost, trino.Transient(err):
		return source.Transient{Err: err}
	case failure.Name == "CATALOG_NOT_FOUND":
		return fmt.Errorf("%w; SHOW CATALOGS lists those that a URL can name", err)
	case failure.Name == "PERMISSION_DENIED" && says("session property"):
		return fmt.Errorf("%w, without which columns could be lost or rounded; allow it, or make the catalog's defaults those of docs/trino-source.md", err)
	case says("Rounding necessary", "Decimal overflow"):
		return fmt.Errorf("%w: a number does not fit the default scale that the catalog gives to numbers without one; "+
			"change that scale, or remove the setting so that they arrive as text", err)
	case failure.Name == "GENERIC_INTERNAL_ERROR" && says("overflow"), failure.Name == "JDBC_ERROR" && says("Bad value", "Cannot convert", "Cannot cast"):
		return fmt.Errorf("%w: the connector cannot carry a value, such as an infinite date or NaN; leave its column out with `columns`, or %s", err, asText)
	}
	return err
}
