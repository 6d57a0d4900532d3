package marttest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

var kinds = []struct {
	typ  string
	add  func(*schema.Vector)
	want string
}{
	{"boolean", func(v *schema.Vector) { v.AppendBool(true) }, "true"},
	{"smallint", func(v *schema.Vector) { v.AppendInt16(-7) }, "-7"},
	{"bigint", func(v *schema.Vector) { v.AppendInt64(math.MinInt64) }, "-9223372036854775808"},
	{"ubigint", func(v *schema.Vector) { v.AppendInt64(-1) }, "18446744073709551615"},
	{"hugeint", func(v *schema.Vector) { v.AppendInt128(-1, 0) }, "-18446744073709551616"},
	{"decimal(4,1)", func(v *schema.Vector) { v.AppendInt64(-1234) }, "-123.4"},
	{"decimal(9,2)", func(v *schema.Vector) { v.AppendInt64(123456789) }, "1234567.89"},
	{"decimal(38,0)", func(v *schema.Vector) { v.AppendInt128(1, 0) }, "18446744073709551616"},
	{"double", func(v *schema.Vector) { v.AppendFloat64(0.1) }, "0.1"},
	{"double", func(v *schema.Vector) { v.AppendFloat64(math.Copysign(0, -1)) }, "-0.0"},
	{"double", func(v *schema.Vector) { v.AppendFloat64(math.Inf(1)) }, "inf"},
	{"text", func(v *schema.Vector) { v.AppendBytes([]byte("it's \\ \n𝄞 ")) }, "it's \\ \n𝄞 "},
	{"blob", func(v *schema.Vector) { v.AppendBytes([]byte{0, 0xff}) }, `\x00\xFF`},
	{"date", func(v *schema.Vector) { v.AppendInt32(365) }, "1971-01-01"},
	{"date", func(v *schema.Vector) { v.AppendInt32(-719162) }, "0001-01-01"},
	{"time", func(v *schema.Vector) { v.AppendInt64(1) }, "00:00:00.000001"},
	{"timestamp", func(v *schema.Vector) { v.AppendInt64(-1) }, "1969-12-31 23:59:59.999999"},
	{"timestamp_ns", func(v *schema.Vector) { v.AppendInt64(1) }, "1970-01-01 00:00:00.000000001"},
	{"timestamptz", func(v *schema.Vector) { v.AppendInt64(1) }, "1970-01-01 00:00:00.000001+00"},
	{"timetz", func(v *schema.Vector) { v.AppendTimeTZ(1e6, -19800) }, "00:00:01-05:30"},
	{"interval", func(v *schema.Vector) { v.AppendInterval(1, 2, 3e6) }, "1 month 2 days 00:00:03"},
	{"uuid", func(v *schema.Vector) { v.AppendUUID([16]byte{0: 0xf0, 15: 1}) }, "f0000000-0000-0000-0000-000000000001"},
	{"json", func(v *schema.Vector) { v.AppendBytes([]byte(`{"a":  1.50}`)) }, `{"a":  1.50}`},
	{"text[]", func(v *schema.Vector) { v.Elems.AppendBytes([]byte("a")); v.Elems.AppendNull(); v.EndList() }, "[a, NULL]"},
}

// returnsEveryKind stores a row of values and one of NULLs, reads them by each way there is, and removes them by their values.
func returnsEveryKind(f *fixture) {
	ctx := f.Context()
	var all schema.Columns
	for i, kind := range kinds {
		all = append(all, schema.Column{Name: fmt.Sprint("V ", i), Type: schema.ParseType(kind.typ)})
	}
	fill := func() *schema.Batch {
		batch := schema.NewBatch(all)
		for i, kind := range kinds {
			kind.add(&batch.Vectors[i])
			batch.Vectors[i].AppendNull()
		}
		batch.Rows = 2
		return batch
	}
	stage, err := f.Mart.Stage(ctx, all, true)
	f.must(err)
	defer stage.Drop()
	writer := stage.Writer(ctx)
	f.must(errors.Join(writer.Write(fill()), writer.Close()))
	f.must(f.commit(func(b mart.Batch) error { return b.Adopt(ctx, table, stage) }))

	values, seen := "(SELECT * FROM "+f.Mart.Name(table)+` WHERE "V 0")`, 0
	same := func(b *schema.Batch) error {
		for i, want := range fill().Vectors {
			if got := b.Vectors[i]; got.Type != want.Type || !slices.Equal(got.Data, want.Data[:len(got.Data)]) || got.IsNull(0) {
				f.Errorf("%s: scanned %v, want %v", kinds[i].typ, got, want)
			}
		}
		seen += b.Rows
		return nil
	}
	f.must(f.Mart.Scan(ctx, values, same))
	snapshot, err := f.Mart.Snapshot(ctx)
	f.must(err)
	f.must(snapshot.Scan(ctx, values, same))
	snapshot.Discard()
	list := sqltext.List(all, func(c schema.Column) string { return sqltext.Text(fmt.Sprint("#", all.Index(c.Name)+1)) })
	f.must(f.Mart.Spell(ctx, list, values, func(b *schema.Batch) error {
		for i, kind := range kinds {
			if got := string(b.Vectors[i].Bytes(0)); got != kind.want {
				f.Errorf("%s: got %q, want %q", kind.typ, got, kind.want)
			}
		}
		seen += b.Rows
		return nil
	}))
	if seen != 3 {
		f.Errorf("three reads gave %d rows", seen)
	}
	f.must(f.commit(func(b mart.Batch) error {
		d, err := mart.ComputeDifference(ctx, b, mart.Net(all, mart.Signed(all, "-1", "t", b.Name(table)+" AS t")), all, nil)
		return errors.Join(err, b.Apply(ctx, table, d))
	}))
	left, err := mart.Counts(ctx, f.Mart, f.Mart.Name(table), "count(*)")
	if f.must(err); left[0] != 0 {
		f.Errorf("%d rows are left", left[0])
	}
}
