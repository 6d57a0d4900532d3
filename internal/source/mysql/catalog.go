package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// relation is a table, a view or a query, as the server describes it.
type relation struct {
	err error // why it cannot be read

	schema, name string // empty for a query
	item         string // a FROM item, called t
	engine       string // empty for a view or a query
	created      string
	rows, bytes  int64 // estimates
	attributes   []attribute
	uniqueKeys   map[string][]string // by the index's name
}

// attribute is a column at the source.
type attribute struct {
	name, kind         string // the kind as information_schema spells it
	precision, scale   int    // the scale is also that of a time's seconds
	unsigned, zerofill bool
	nullable, utf8     bool
}

// transactional reports whether the snapshot is known to cover the relation's rows.
func (r *relation) transactional() bool { return r.engine == "InnoDB" }

func (r *relation) attribute(name string) (attribute, bool) {
	at := slices.IndexFunc(r.attributes, func(a attribute) bool { return strings.EqualFold(a.name, name) })
	if at < 0 {
		return attribute{}, false
	}
	return r.attributes[at], true
}

// enforcedKey returns the columns of a unique index within the wanted key, or else the primary key.
func (r *relation) enforcedKey(wanted []string) []string {
	unsuited := func(name string) bool {
		a, found := r.attribute(name)
		return !found || a.nullable || !slices.ContainsFunc(wanted, func(key string) bool { return strings.EqualFold(key, name) })
	}
	for _, index := range slices.Sorted(maps.Keys(r.uniqueKeys)) {
		if !slices.ContainsFunc(r.uniqueKeys[index], unsuited) {
			return r.uniqueKeys[index]
		}
	}
	return r.uniqueKeys["PRIMARY"]
}

// inspect describes the tables' relations, by the tables' names, in three statements for each database.
func (s *session) inspect(ctx context.Context, database string, tables []*project.Table) (map[string]*relation, error) {
	relations, bySchema := map[string]*relation{}, map[string][]*project.Table{}
	for _, t := range tables {
		switch schema := cmp.Or(t.Schema, database); {
		case t.Query != "":
			r := &relation{}
			if relations[t.Name], r.err = r, s.describeQuery(ctx, r, t.Query); fatal(ctx, r.err) {
				return nil, r.err
			}
		case schema == "":
			relations[t.Name] = &relation{err: errors.New("no database is named; end the source's URL with /DATABASE, or write `from` as source.database.table")}
		default:
			bySchema[schema] = append(bySchema[schema], t)
		}
	}
	for schema, tables := range bySchema {
		names := sqltext.List(tables, func(t *project.Table) string { return "LOWER(" + literal(t.Relation) + ")" })
		found, err := s.describeTables(ctx, schema, "LOWER(table_name) IN ("+names+")")
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			relations[t.Name] = s.resolve(ctx, schema, t.Relation, found)
		}
	}
	return relations, nil
}

// resolve takes a name in any letter case that leaves one match.
func (s *session) resolve(ctx context.Context, schema, name string, found map[string]*relation) *relation {
	matches := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(other string) bool { return !strings.EqualFold(other, name) })
	switch {
	case found[name] != nil:
		return found[name]
	case len(matches) == 1:
		return found[matches[0]]
	case len(matches) > 1:
		return &relation{err: fmt.Errorf("%q could be %s; spell it exactly", name, strings.Join(matches, " or "))}
	}
	var names []string
	rows, _ := sqlread.All(ctx, s, "SELECT table_name FROM information_schema.tables WHERE table_schema = "+literal(schema)+" ORDER BY 1")
	for _, row := range rows {
		names = append(names, row[0])
	}
	return &relation{err: fmt.Errorf("the database %q has no table or view %q on which %s has been granted SELECT; %s", schema, name, s.account, suggest.Hint(name, names))}
}

func (s *session) describeTables(ctx context.Context, schema, condition string) (map[string]*relation, error) {
	var lists [3][][]string
	for i, query := range []string{
		"SELECT table_name, engine, create_time, table_rows, data_length, table_type FROM information_schema.tables%s",
		"SELECT table_name, column_name, LOWER(data_type), LOWER(column_type), numeric_precision, COALESCE(numeric_scale, datetime_precision), " +
			"is_nullable, character_set_name FROM information_schema.columns%s ORDER BY ordinal_position",
		"SELECT table_name, index_name, column_name FROM information_schema.statistics%s AND non_unique = 0 ORDER BY seq_in_index",
	} {
		var err error
		if lists[i], err = sqlread.All(ctx, s, fmt.Sprintf(query, sqltext.Where("table_schema = "+literal(schema), condition))); err != nil {
			return nil, err
		}
	}
	found, versioned := map[string]*relation{}, map[string]bool{}
	for _, row := range lists[0] {
		found[row[0]] = &relation{schema: schema, name: row[0], item: sqlread.Name(schema, row[0]) + " t",
			engine: row[1], created: row[2], rows: sqlread.Integer(row[3]), bytes: sqlread.Integer(row[4]), uniqueKeys: map[string][]string{}}
		versioned[row[0]] = row[5] == "SYSTEM VERSIONED"
	}
	for _, row := range lists[1] {
		if r := found[row[0]]; r != nil {
			r.attributes = append(r.attributes, attribute{name: row[1], kind: row[2], precision: int(sqlread.Integer(row[4])), scale: int(sqlread.Integer(row[5])),
				unsigned: strings.Contains(row[3], " unsigned"), zerofill: strings.HasSuffix(row[3], " zerofill"),
				nullable: row[6] == "YES" || r.engine == "", utf8: strings.HasPrefix(row[7], "utf8")})
		}
	}
	for _, row := range lists[2] {
		// The hidden end of a row's period is the same in all current rows.
		if r := found[row[0]]; r != nil && (!versioned[row[0]] || row[2] != "row_end") {
			r.uniqueKeys[row[1]] = append(r.uniqueKeys[row[1]], row[2])
		}
	}
	return found, nil
}

func (s *session) describeQuery(ctx context.Context, r *relation, query string) (err error) {
	if r.item, err = sqlread.Subquery(query, s.parser(ctx)); err != nil {
		return err
	}
	rows, err := s.open(ctx, "SELECT * FROM "+r.item+" LIMIT 0")
	if err != nil {
		return err
	}
	for i, name := range rows.Columns() {
		kind, unsigned := strings.CutPrefix(strings.ToLower(rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)), "unsigned ")
		// The driver does not tell of ZEROFILL, so whatever could have it is taken to.
		a := attribute{name: name, kind: kind, unsigned: unsigned, zerofill: unsigned || kind == "decimal", nullable: true}
		if precision, scale, ok := rows.(driver.RowsColumnTypePrecisionScale).ColumnTypePrecisionScale(i); ok && kind != "float" && kind != "double" {
			a.precision, a.scale = int(precision), int(scale)
		}
		r.attributes = append(r.attributes, a)
	}
	return s.explained(ctx, rows.Close())
}

// Discover proposes the tables and views that the user may read: in the URL's database, or else in all.
func (d *database) Discover(ctx context.Context) ([]project.Table, error) {
	s, err := d.connect(ctx, d.lockTimeout)
	if err != nil {
		return nil, err
	}
	defer s.close()
	schemas := "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
	if d.config.DBName != "" {
		schemas = "table_schema = " + literal(d.config.DBName)
	}
	// Names that differ only in letter case are different tables.
	rows, err := sqlread.All(ctx, s, "SELECT DISTINCT CAST(table_schema AS BINARY), CAST(table_name AS BINARY) FROM information_schema.columns"+
		sqltext.Where(schemas, "privileges LIKE '%select%'")+" ORDER BY 1, 2")
	rows = slices.DeleteFunc(rows, func(row []string) bool { return trigger.IsChangeTable(row[1]) })
	tables := make([]project.Table, len(rows))
	for i, row := range rows {
		if tables[i] = (project.Table{Name: row[1], Relation: row[1]}); d.config.DBName == "" {
			tables[i].Schema = row[0]
		}
	}
	return tables, err
}
