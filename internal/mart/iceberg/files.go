package iceberg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/mart/iceberg/manifest"
	"tidemark/internal/mart/iceberg/storage"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// upload is a table whose Parquet files DuckDB writes.
type upload struct {
	*shape
	mart *Mart
	id   string
}

func (m *Mart) newUpload(ctx context.Context, columns schema.Columns) (*upload, error) {
	s, err := shapeOf(ctx, m.local, columns)
	if err == nil {
		err = m.enter()
	}
	return &upload{shape: s, mart: m, id: m.newID()}, err
}

// write adds files with the rows of a relation. It is safe for concurrent use.
func (u *upload) write(ctx context.Context, from mart.Reader, relation string) (files []manifest.File, err error) {
	folder := fmt.Sprint(folderOf(u.id), "/data/", u.mart.serial.Add(1))
	err = u.mart.ledger.Fill(ctx, folder, func(local string) error {
		err := run(ctx, from, fmt.Sprintf("COPY (SELECT %s FROM %s AS t) TO %s (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, FILE_SIZE_BYTES '128MB', FIELD_IDS {%s})",
			strings.Join(u.values, ", "), relation, sqltext.String(local), strings.Join(u.fieldIDs, ", ")))
		if err != nil {
			return err
		}
		return eachFile(ctx, local, func(path string, bytes int64) error {
			f := manifest.File{Key: folder + "/" + filepath.Base(path), Bytes: bytes}
			var bounds []bound
			f.Rows, bounds, err = measure(ctx, u.mart.local, parquetRows(u.columns, path), u.columns)
			for _, b := range bounds {
				f.Lower = append(f.Lower, manifest.Bound{Field: int32(b.column + 1), Value: b.encoded(b.low)})
				f.Upper = append(f.Upper, manifest.Bound{Field: int32(b.column + 1), Value: b.encoded(b.high)})
			}
			if f.Rows > 0 {
				files = append(files, f)
			}
			return err
		})
	})
	return files, err
}

func eachFile(ctx context.Context, dir string, visit func(path string, bytes int64) error) error {
	names, err := storage.Folder(dir).List(ctx, "")
	for i := 0; i < len(names) && err == nil; i++ {
		var info os.FileInfo
		if info, err = os.Stat(filepath.Join(dir, names[i])); err == nil {
			err = visit(filepath.Join(dir, names[i]), info.Size())
		}
	}
	return err
}

var globbing = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// parquetRows is a FROM item for files, whose columns it takes by position.
func parquetRows(columns schema.Columns, paths ...string) string {
	list := sqltext.List(paths, func(path string) string { return sqltext.String(globbing.Replace(path)) })
	return fmt.Sprintf("read_parquet([%s], hive_partitioning = false) AS f(%s)", list, sqltext.Columns("", columns))
}

// register has the catalog take the files as a hidden table.
func (u *upload) register(ctx context.Context, files []manifest.File) (t ledger.Table, err error) {
	m := u.mart
	t = ledger.Table{ID: u.id, Columns: u.columns}
	for _, f := range files {
		t.Rows += f.Rows
	}
	var metadata string
	if t.Snapshot, metadata, err = manifest.Write(ctx, m.ledger, folderOf(u.id), u.schema, files); err != nil {
		return t, err
	}
	return t, m.mayGoOn(m.register(ctx, m.hiddenSchema(), u.id, metadata))
}

func (m *Mart) register(ctx context.Context, schema, id, metadata string) error {
	err := m.exec(ctx, "CALL %s.system.register_table(%s, %s, %s, %s)", sqltext.Name(m.Catalog),
		sqltext.String(schema), sqltext.String(id), sqltext.String(m.ledger.URL(folderOf(id))), sqltext.String(metadata))
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "procedure is disabled"):
		return fmt.Errorf("%w; set iceberg.register-table-procedure.enabled=true in the catalog %s", err, m.Catalog)
	case strings.Contains(err.Error(), "etadata file"):
		return fmt.Errorf("%w; the cluster must be able to read and write %s, as Tidemark does", err, m.ledger.URL(""))
	}
	return err
}

// fetch lends a SELECT in DuckDB of a table that the cluster has just written, and tells the size of its files.
func (m *Mart) fetch(ctx context.Context, t ledger.Table, use func(rows string, bytes int64) error) error {
	if t.Rows == 0 {
		return use(mart.NoRows(t.Columns), 0)
	}
	return m.ledger.Borrow(ctx, folderOf(t.ID)+"/data", func(local string) error {
		var paths []string
		var size int64
		err := eachFile(ctx, local, func(path string, bytes int64) error {
			paths, size = append(paths, path), size+bytes
			return nil
		})
		found := []int64{0}
		if err == nil && len(paths) > 0 {
			found, err = mart.Counts(ctx, m.local, parquetRows(t.Columns, paths...), "count(*)")
		}
		if err != nil {
			return err
		} else if found[0] != t.Rows {
			return fmt.Errorf("the cluster wrote %d rows to %s, where Tidemark finds %d; `storage` must be the same place on every node and here",
				t.Rows, m.ledger.URL(folderOf(t.ID)), found[0])
		}
		restored := sqltext.List(t.Columns, func(c schema.Column) string {
			return sqltext.Cast(sqltext.Column("f", c.Name), c.Type) + " AS " + sqltext.Name(c.Name)
		})
		return use("SELECT "+restored+" FROM "+parquetRows(t.Columns, paths...), size)
	})
}
