package files

import (
	"context"
	"os"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/qvd"
	"tidemark/internal/schema"
)

func (f *folder) writeQVD(ctx context.Context, from mart.Snapshot, object publish.Object, path string) error {
	fields, columns := object.Fields(), make(schema.Columns, len(object.Columns))
	for i, field := range fields {
		field = field.Flat()
		if columns[i] = field.Column; field.Type.Kind == schema.Text {
			field = field.Refuse("contains($, chr(0))", "text in a QVD cannot hold a zero byte")
		} else if qvd.Carrier(field.Type) != field.Type {
			field = field.AsText()
		}
		fields[i] = field
	}
	return create(f.temporary(), func(spool *os.File) error {
		w, err := qvd.NewWriter(object.Name, columns, spool)
		if err != nil {
			return err
		}
		if err := from.Scan(ctx, publish.Select(fields, object.Table), w.Write); err != nil {
			return err
		}
		return create(path, func(file *os.File) error { return w.Finish(file) })
	})
}
