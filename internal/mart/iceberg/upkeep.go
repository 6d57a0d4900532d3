package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Arrange writes a table anew if it has another layout.
func (b *batch) Arrange(ctx context.Context, table mart.Table, layout schema.Layout) error {
	b.layouts[keyOf(table)] = layout
	if t, exists := b.tables[keyOf(table)]; !exists || t.Layout.Equal(layout) {
		return nil
	}
	_, err := b.Replace(ctx, table, "SELECT * FROM "+b.Name(table))
	return err
}

// layoutFor is the layout in which to write a table, if these columns allow it.
func (b *batch) layoutFor(table mart.Table, columns schema.Columns) schema.Layout {
	layout, set := b.layouts[keyOf(table)]
	if !set {
		layout = b.tables[keyOf(table)].Layout
	}
	if layout.Missing(columns) != "" {
		return schema.Layout{}
	}
	return layout
}

// properties spells a layout for CREATE TABLE.
func properties(layout schema.Layout) string {
	column := func(name string) string { return sqltext.Name(strings.ToLower(name)) }
	partitioning := sqltext.List(layout.Partitions, func(p schema.Partition) string {
		switch {
		case p.Size > 0:
			return sqltext.String(fmt.Sprintf("%s(%s, %d)", p.Transform, column(p.Column), p.Size))
		case p.Transform != "":
			return sqltext.String(p.Transform + "(" + column(p.Column) + ")")
		}
		return sqltext.String(column(p.Column))
	})
	return fmt.Sprintf("partitioning = ARRAY[%s], sorted_by = ARRAY[%s]", partitioning, sqltext.List(layout.Sort, func(name string) string { return sqltext.String(column(name)) }))
}

// SetIndexes has nothing to do, as Iceberg has no indexes.
func (*batch) SetIndexes(context.Context, mart.Table, [][]string) error { return nil }

// smallFile is the size below which compaction merges files. It also rewrites every file that has deleted rows.
const smallFile = "4MB"

// compact rewrites the tables that have been written often enough since the last time, and returns their ids.
// Where Trino refuses, as with too many partitions, the rows are right all the same, so the record only gets a note.
func (b *batch) compact(ctx context.Context, record mart.Record) (ids []string, err error) {
	for key := range b.changed {
		if b.tables[key].Writes < b.mart.compactAfter {
			continue
		}
		_, err := b.write(ctx, b.tables[key].Name, func(target string) string {
			return fmt.Sprintf("ALTER TABLE %s EXECUTE optimize(file_size_threshold => '%s')", target, smallFile)
		})
		if err != nil && !refused(err) {
			return nil, fmt.Errorf("compact %s: %w", key, err)
		} else if err != nil && len(record.Objects) > 0 {
			at := slices.IndexFunc(record.Objects, func(l mart.Load) bool { return strings.EqualFold(l.Name, b.tables[key].Name.Object) })
			load := &record.Objects[max(at, 0)]
			load.Notes = append(load.Notes, fmt.Sprintf("%s could not be compacted, and grows slower to read: %v", key, err))
		}
		b.update(key, func(t *ledger.Table) { t.Writes, ids = 0, append(ids, t.ID) })
	}
	return ids, nil
}

// expire removes the old snapshots of tables, and the files that none needs. The current snapshot always
// stays, so this must follow a commit: only then is that the one which the ledger names.
func (m *Mart) expire(ctx context.Context, ids []string) error {
	return inParallel(ids, func(id string) (err error) {
		for _, procedure := range []string{"expire_snapshots", "remove_orphan_files"} {
			if err == nil {
				err = m.exec(ctx, "ALTER TABLE %s EXECUTE %s(retention_threshold => '%s')", m.current(id, ""), procedure, m.keepSnapshots)
			}
		}
		return err
	})
}
