// Package marttest is the suite that every mart back end must pass.
package marttest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
)

// Backend makes a place for a new mart, and returns how to open it, any number of times.
type Backend func(t *testing.T) (open func() (mart.Mart, error))

// Run tests a back end against the contract.
func Run(t *testing.T, backend Backend) {
	for name, test := range map[string]func(*fixture){
		"parallel streams are adopted":           adoptsParallelStreams,
		"every kind of value comes back":         returnsEveryKind,
		"a discarded batch leaves nothing":       discardLeavesNothing,
		"a failed batch cannot commit":           failureCannotCommit,
		"a keyed difference is applied":          appliesByKey,
		"a bag loses just the copies removed":    appliesToBag,
		"a difference that does not fit is told": reportsMismatch,
		"an unfinished batch reads interrupted":  logsInterruption,
		"a snapshot sees one commit":             snapshotStands,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, open: backend(t)}
			f.reopen()
			defer func() { f.must(f.Mart.Close()) }()
			test(f)
		})
	}
}

type fixture struct {
	*testing.T
	Mart mart.Mart
	open func() (mart.Mart, error)
}

var (
	table   = mart.Table{Object: `odd "name"`}
	columns = schema.Columns{{Name: "id", Type: schema.Of(schema.Int32)}, {Name: "rowid", Type: schema.Of(schema.Text)}}
)

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) reopen() {
	if f.Mart != nil {
		f.must(f.Mart.Close())
	}
	var err error
	f.Mart, err = f.open()
	f.must(err)
}

// commit runs work in a batch, and commits it with one state.
func (f *fixture) commit(work func(mart.Batch) error) error {
	record := mart.Record{StartedAt: time.Now()}
	f.must(f.Mart.StartRecord(f.Context(), &record))
	batch, err := f.Mart.Begin(f.Context())
	f.must(err)
	defer batch.Discard()
	if err := work(batch); err != nil {
		return err
	}
	record.Status, record.FinishedAt = mart.Succeeded, time.Now()
	return batch.Commit(f.Context(), []mart.State{{Name: table.Object, Kind: "table", Rows: record.Batch}}, record)
}

func (f *fixture) create(values string) {
	f.must(f.commit(func(b mart.Batch) error {
		_, err := b.Create(f.Context(), table, "SELECT * FROM (VALUES "+values+") AS v(id, rowid)")
		return err
	}))
}

func (f *fixture) apply(key schema.Columns, values string) error {
	return f.commit(func(b mart.Batch) error {
		d, err := mart.ComputeDifference(f.Context(), b, "SELECT * FROM (VALUES "+values+") AS v(id, rowid, "+mart.Weight+")", columns, key)
		return errors.Join(err, b.Apply(f.Context(), table, d))
	})
}

func (f *fixture) expect(want string) {
	f.Helper()
	rows, err := mart.Texts(f.Context(), f.Mart, "SELECT concat(CAST(id AS VARCHAR), rowid) FROM "+f.Mart.Name(table)+" ORDER BY 1")
	f.must(err)
	if got := strings.Join(slices.Concat(rows...), " "); got != want {
		f.Errorf("the table holds %q, want %q", got, want)
	}
}

func adoptsParallelStreams(f *fixture) {
	stage, err := f.Mart.Stage(f.Context(), columns, true)
	f.must(err)
	const perStream = 70_000
	var streams errgroup.Group
	for stream := range 3 {
		streams.Go(func() error {
			writer, batch := stage.Writer(f.Context()), schema.NewBatch(columns)
			for id := stream * perStream; id < (stream+1)*perStream; id++ {
				batch.Vectors[0].AppendInt32(int32(id))
				batch.Vectors[1].AppendBytes(fmt.Append(nil, "a text longer than a cell ", id))
				if batch.EndRow() {
					if err := writer.Write(batch); err != nil {
						return errors.Join(err, writer.Close())
					}
				}
			}
			return errors.Join(writer.Write(batch), writer.Close())
		})
	}
	f.must(streams.Wait())
	f.must(f.commit(func(b mart.Batch) error { return b.Adopt(f.Context(), table, stage) }))
	stage.Drop()
	f.reopen()
	counts, err := mart.Counts(f.Context(), f.Mart, f.Mart.Name(table)+" WHERE rowid = 'a text longer than a cell ' || CAST(id AS VARCHAR)", "count(DISTINCT id)")
	if f.must(err); counts[0] != 3*perStream {
		f.Errorf("%d rows arrived whole, want %d", counts[0], 3*perStream)
	}
}

func returnsEveryKind(f *fixture) {
	for _, c := range []struct {
		typ  string
		add  func(*schema.Vector)
		want string
	}{
		{"boolean", func(v *schema.Vector) { v.AppendBool(true) }, "true"},
		{"smallint", func(v *schema.Vector) { v.AppendInt16(-7) }, "-7"},
		{"decimal(4,1)", func(v *schema.Vector) { v.AppendInt64(-1234) }, "-123.4"},
		{"decimal(9,2)", func(v *schema.Vector) { v.AppendInt64(123456789) }, "1234567.89"},
		{"decimal(38,0)", func(v *schema.Vector) { v.AppendInt128(1, 0) }, "18446744073709551616"},
		{"double", func(v *schema.Vector) { v.AppendFloat64(0.1) }, "0.1"},
		{"date", func(v *schema.Vector) { v.AppendInt32(365) }, "1971-01-01"},
		{"timestamptz", func(v *schema.Vector) { v.AppendInt64(1) }, "1970-01-01 00:00:00.000001+00"},
		{"timetz", func(v *schema.Vector) { v.AppendTimeTZ(1e6, -19800) }, "00:00:01-05:30"},
		{"interval", func(v *schema.Vector) { v.AppendInterval(1, 2, 3e6) }, "1 month 2 days 00:00:03"},
		{"uuid", func(v *schema.Vector) { v.AppendUUID([16]byte{0: 0xf0, 15: 1}) }, "f0000000-0000-0000-0000-000000000001"},
		{"json", func(v *schema.Vector) { v.AppendBytes([]byte(`{"a":  1.50}`)) }, `{"a":  1.50}`},
		{"text[]", func(v *schema.Vector) { v.Elems.AppendBytes([]byte("a")); v.Elems.AppendNull(); v.EndList() }, "[a, NULL]"},
	} {
		one := schema.Columns{{Name: "v", Type: schema.ParseType(c.typ)}}
		stage, err := f.Mart.Stage(f.Context(), one, false)
		f.must(err)
		fill := func() *schema.Batch {
			batch := schema.NewBatch(one)
			batch.Vectors[0].AppendNull()
			c.add(&batch.Vectors[0])
			batch.Rows = 2
			return batch
		}
		writer := stage.Writer(f.Context())
		f.must(errors.Join(writer.Write(fill()), writer.Close()))
		got, err := mart.Text(f.Context(), f.Mart, "SELECT CAST(v AS VARCHAR) FROM "+stage.Name()+" WHERE v IS NOT NULL")
		if f.must(err); got != c.want {
			f.Errorf("%s: got %q, want %q", c.typ, got, c.want)
		}
		f.must(f.Mart.Scan(f.Context(), "SELECT v FROM "+stage.Name(), func(b *schema.Batch) error {
			if got, want := b.Vectors[0], fill().Vectors[0]; !slices.Equal(got.Data, want.Data) || !slices.Equal(got.Ends, want.Ends) || !got.IsNull(0) {
				f.Errorf("%s: scanned %v, want %v", c.typ, got, want)
			}
			return nil
		}))
	}
}

func discardLeavesNothing(f *fixture) {
	f.create("(1, 'a')")
	stop := errors.New("stop")
	if err := f.commit(func(b mart.Batch) error {
		_, err := b.Delete(f.Context(), table, "t.id = 1")
		return errors.Join(err, stop)
	}); !errors.Is(err, stop) {
		f.Fatal(err)
	}
	f.reopen()
	f.expect("1a")
	states, err := f.Mart.States(f.Context())
	if f.must(err); states[table.Object].Rows != 1 {
		f.Errorf("the state is that of batch %d, want 1", states[table.Object].Rows)
	}
}

func failureCannotCommit(f *fixture) {
	f.create("(1, 'a')")
	if f.commit(func(b mart.Batch) error {
		_, err := b.Delete(f.Context(), table, "TRUE")
		_, _ = b.Compute(f.Context(), "SELECT CAST('x' AS INTEGER)")
		return err
	}) == nil {
		f.Error("the commit reported success")
	}
	f.expect("1a")
}

func appliesByKey(f *fixture) {
	f.create("(1, 'a'), (2, 'b'), (NULL, 'n')")
	f.must(f.apply(columns[:1], "(1, 'a', -1), (NULL, 'n', -1), (NULL, 'm', 1), (3, 'c', 1)"))
	f.expect("2b 3c m")
}

func appliesToBag(f *fixture) {
	f.create("(1, 'a'), (1, 'a'), (1, 'a'), (NULL, 'n'), (NULL, 'n')")
	f.must(f.apply(nil, "(1, 'a', -1), (NULL, 'n', -2), (2, 'b', 3)"))
	f.expect("1a 1a 2b 2b 2b")
}

func reportsMismatch(f *fixture) {
	f.create("(1, 'a')")
	for _, err := range []error{f.apply(columns[:1], "(2, 'b', -1)"), f.apply(nil, "(1, 'a', -2)")} {
		if !errors.Is(err, mart.ErrMismatch) {
			f.Errorf("got %v, want a mismatch", err)
		}
	}
	f.expect("1a")
}

func logsInterruption(f *fixture) {
	f.create("(1, 'a')")
	f.must(f.Mart.StartRecord(f.Context(), &mart.Record{StartedAt: time.Now(), Command: "it's odd"}))
	f.reopen()
	records, err := f.Mart.Records(f.Context(), mart.RecordFilter{})
	f.must(err)
	if len(records) != 2 || records[0].Status != mart.Interrupted || records[0].Command != "it's odd" || records[1].Status != mart.Succeeded {
		f.Errorf("the log is %+v", records)
	}
}
