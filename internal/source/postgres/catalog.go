package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// relation is what the catalog says of a table or view. For a query, only Attributes is set.
type relation struct {
	OID          uint32
	Schema, Name string
	Kind         string // pg_class.relkind
	Visible      bool   // its bare name finds it
	Usable       bool   // the role may use its schema
	Granted      bool   // the role may select from all of it
	RowSecurity  bool
	Attributes   []attribute
	Keys         []uniqueKey
	Members      []member // itself, and its partitions or heirs
}

type attribute struct {
	Number    int
	Name      string
	Type      uint32
	Modifier  int32
	Dims      int
	Granted   bool
	TypeName  string
	Collation string // a COLLATE clause, unless it has the default
	Formula   string // changes with the expression of a virtual column
}

// uniqueKey is an index that makes columns unique and not NULL.
type uniqueKey struct {
	Primary bool
	Columns []string
}

type member struct {
	OID  uint32
	Kind string
	Rows float64 // an estimate; negative if there is none
	memberState
}

// memberState shows the ways in which stored rows can change with no write to them.
type memberState struct {
	Link   string `json:"link,omitempty"` // changes when it is attached anew
	File   uint32 `json:"file"`           // changes when it is truncated or rewritten
	Layout int32  `json:"layout"`         // changes when ALTER TABLE may have rewritten it
}

const readable = "c.relkind IN ('r', 'p', 'v', 'm', 'f')"

const relationsQuery = `
SELECT c.oid::int8, n.nspname AS schema, c.relname AS name, c.relkind AS kind, pg_table_is_visible(c.oid) AS visible,
	has_schema_privilege(n.oid, 'USAGE') AS usable, has_table_privilege(c.oid, 'SELECT') AS granted, row_security_active(c.oid) AS rowsecurity,
	(SELECT json_agg(a ORDER BY number) FROM (
		SELECT attnum AS number, attname AS name, atttypid::int8 AS type, atttypmod AS modifier, attndims AS dims, format_type(atttypid, atttypmod) AS typename,
			CASE WHEN attcollation NOT IN (0, 100) THEN ' COLLATE ' || attcollation::regcollation END AS collation,
			has_column_privilege(c.oid, attnum, 'SELECT') AS granted,
			CASE WHEN attgenerated = 'v' THEN (SELECT d.xmin::text FROM pg_attrdef d WHERE adrelid = c.oid AND adnum = attnum) END AS formula
		FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a) AS attributes,
	(SELECT json_agg(k) FROM (
		SELECT indisprimary AS primary, json_agg(attname ORDER BY place) AS columns
		FROM pg_index CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY u(number, place)
			LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum = number
		WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND place <= indnkeyatts
		GROUP BY indexrelid, indisprimary HAVING bool_and(attnotnull)) k) AS keys,
	(WITH RECURSIVE tree AS (
		SELECT c.oid, '' AS link
		UNION ALL SELECT inhrelid, link || '/' || i.xmin::text FROM tree JOIN pg_inherits i ON inhparent = tree.oid)
	SELECT json_agg(m ORDER BY m.oid, m.link) FROM tree CROSS JOIN LATERAL (
		SELECT p.oid::int8, link, relkind AS kind, reltuples AS rows, relfilenode::int8 AS file,
			hashtext(concat(relpersistence, relam, (SELECT string_agg(a.xmin::text, ',' ORDER BY attnum) FROM pg_attribute a WHERE attrelid = p.oid AND attnum > 0))) AS layout
		FROM pg_class p WHERE p.oid = tree.oid AND relpersistence <> 't' OFFSET 0) m) AS members
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relpersistence <> 't' AND ` + readable + ` AND `

func (r *relation) sql() string { return sqltext.Name(r.Schema, r.Name) }

// hasHeirs reports whether reading it reads other tables too.
func (r *relation) hasHeirs() bool { return r.Kind == "p" || len(r.Members) > 1 }

// opaque says why its rows' xmin and ctid cannot be used, or is empty where they can.
func (r *relation) opaque() string {
	switch {
	case r.OID == 0:
		return "a query has no xmin"
	case r.Kind == "v":
		return "a view has no xmin"
	case slices.ContainsFunc(r.Members, func(m member) bool { return m.Kind == "f" }):
		return "a foreign table has no xmin"
	case r.RowSecurity:
		return "row security can show or hide rows that nobody wrote"
	case !r.Granted:
		return "grants on columns alone do not show xmin"
	}
	return ""
}

// enforcedKey returns the unique columns among those of a declared key, or else the primary key.
func (r *relation) enforcedKey(declared []string) []string {
	var primary []string
	for _, key := range r.Keys {
		undeclared := func(name string) bool {
			return !slices.ContainsFunc(declared, func(d string) bool { return strings.EqualFold(d, name) })
		}
		if !slices.ContainsFunc(key.Columns, undeclared) {
			return key.Columns
		}
		if key.Primary {
			primary = key.Columns
		}
	}
	return primary
}

// namesakes returns the relations whose names are the tables', letter case aside.
func (s *session) namesakes(ctx context.Context, tables []*table) ([]*relation, error) {
	var names []string
	for _, t := range tables {
		if t.Query == "" {
			names = append(names, "lower("+sqltext.String(t.Relation)+")", "lower("+sqltext.String(t.Relation)+"::name)")
		}
	}
	if names == nil {
		return nil, nil
	}
	return records[*relation](ctx, s, relationsQuery+"lower(c.relname) = ANY (ARRAY["+strings.Join(names, ", ")+"]::name[])")
}

// resolve finds what `from` names: as spelled, or else in the one other letter case that exists.
func (s *session) resolve(ctx context.Context, t *project.Table, candidates []*relation) (*relation, error) {
	var found []*relation
	for _, r := range candidates {
		switch {
		case t.Schema == "" && !r.Visible:
		case r.Name == t.Relation && (t.Schema == "" || r.Schema == t.Schema):
			return r, nil
		case strings.EqualFold(r.Name, t.Relation) && (t.Schema == "" || strings.EqualFold(r.Schema, t.Schema)):
			found = append(found, r)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	wanted := strings.TrimPrefix(t.Schema+"."+t.Relation, ".")
	if len(found) > 1 {
		return nil, fmt.Errorf("%q could be any of %s; spell it in the exact letter case", wanted, sqltext.List(found, (*relation).sql))
	}
	for _, r := range candidates {
		if t.Schema == "" && strings.EqualFold(r.Name, t.Relation) {
			return nil, fmt.Errorf("the role's search path has no table or view %q; did you mean %s.%s.%s?", wanted, t.Source, r.Schema, r.Name)
		}
	}
	var names []string
	err := s.visit(ctx, fmt.Sprintf(`SELECT CASE WHEN %t AND pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE %s AND %s AND NOT relispartition ORDER BY 1`, t.Schema == "", readable, userSchema),
		func(c cells) { names = append(names, c.text(0)) })
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("the source has no table or view %q; %s", wanted, suggest.Hint(wanted, names))
}
