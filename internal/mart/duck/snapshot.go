package duck

import (
	"context"
	"errors"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// snapshot is a batch that never commits to the mart. Its first read fixes what it sees.
type snapshot struct{ *batch }

// Snapshot implements mart.Mart.
func (m *Mart) Snapshot(ctx context.Context) (mart.Snapshot, error) {
	b, err := m.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot{b.(*batch)}, nil
}

func (s snapshot) States(ctx context.Context) (map[string]mart.State, error) {
	return readStates(ctx, s, "")
}

// Export leaves its errors unexplained, since a full disk here is not the mart's.
func (s snapshot) Export(ctx context.Context, query string, file mart.File) error {
	options := "FORMAT parquet"
	if file.CSV {
		options = "FORMAT csv, HEADER"
	}
	if file.SplitBy != "" { // a reader's *.parquet must not find these yet
		options += ", FILE_EXTENSION 'part', PARTITION_BY (" + sqltext.Name(file.SplitBy) + ")"
	}
	_, err := s.conn.Exec(ctx, fmt.Sprintf("COPY (%s) TO %s (%s)", query, sqltext.String(file.Path), options))
	return err
}

func (s snapshot) ExportTables(ctx context.Context, path string, tables []mart.Copy) error {
	catalog := fmt.Sprint(mart.Reserved, "_export_", s.mart.serial.Add(1))
	script := fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, STORAGE_VERSION '%s');", sqltext.String(path), catalog, storageVersion)
	for _, t := range tables {
		name := catalog + ".main." + sqltext.Name(t.Name)
		if t.Stale == "" {
			script += fmt.Sprintf("CREATE OR REPLACE TABLE %s AS %s; COMMENT ON TABLE %[1]s IS %[3]s;", name, t.Rows, sqltext.String(t.Comment))
		} else {
			script += fmt.Sprintf("DELETE FROM %s AS t WHERE %s; INSERT INTO %[1]s %[3]s;", name, t.Stale, t.Rows)
		}
	}
	_, err := s.conn.Exec(ctx, script+"COMMIT; CHECKPOINT "+catalog)
	s.Discard()
	return errors.Join(err, s.mart.exec(context.WithoutCancel(ctx), "DETACH DATABASE IF EXISTS "+catalog))
}
