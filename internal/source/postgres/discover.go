package postgres

import (
	"cmp"
	"context"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/sqltext"
)

const userSchema = `n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%' AND obj_description(n.oid, 'pg_namespace') IS DISTINCT FROM '` + schemaComment + `'`

// Discover proposes the tables and views that the role may read. Partitions come
// with their parents; foreign tables and those of extensions are left out.
func (d *database) Discover(ctx context.Context) ([]project.Table, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.begin(ctx, "READ COMMITTED"); err != nil {
		return nil, err
	}
	relations, err := records[relation](ctx, s, relationsQuery+sqltext.And(userSchema, "c.relkind <> 'f' AND c.relispopulated AND NOT c.relispartition",
		"NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"))
	if err != nil {
		return nil, err
	}
	var tables []project.Table
	for _, r := range relations {
		t := project.Table{Name: r.Name, Relation: r.Name}
		if !r.Visible {
			t.Schema = r.Schema
		}
		for _, a := range r.Attributes {
			if a.Granted {
				t.Columns = append(t.Columns, a.Name)
			}
		}
		if !r.Usable || t.Columns == nil {
			continue
		}
		if len(t.Columns) == len(r.Attributes) {
			t.Columns = nil
		}
		if r.Kind == "r" && r.hasHeirs() {
			t.Key = []string{} // heirs may repeat the parent's key
		}
		tables = append(tables, t)
	}
	slices.SortFunc(tables, func(a, b project.Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return tables, nil
}
