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
		"rows are overwritten by key":            overwritesByKey,
		"tables are replaced and renamed":        replacesAndRenames,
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
	const perStream = 90_000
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

func overwritesByKey(f *fixture) {
	f.create("(1, 'a'), (2, 'b'), (NULL, 'n')")
	f.must(f.commit(func(b mart.Batch) error {
		rows := mart.Relation{Name: "(SELECT * FROM (VALUES (2, 'c'), (3, 'd'), (NULL, 'm')) AS v(id, rowid))", Rows: 3}
		replaced, err := b.Overwrite(f.Context(), table, rows, columns[:1])
		if replaced != 2 {
			f.Errorf("%d rows were replaced, want 2", replaced)
		}
		return err
	}))
	f.expect("1a 2c 3d m")
}

func replacesAndRenames(f *fixture) {
	f.create("(1, 'a')")
	other := mart.Table{Object: "Other"}
	f.must(f.commit(func(b mart.Batch) error {
		err := b.Rename(f.Context(), table, other)
		_, created := b.Create(f.Context(), table, "SELECT id + 1 AS id, rowid FROM "+b.Name(other))
		_, replaced := b.Replace(f.Context(), table, "SELECT * FROM "+b.Name(table)+" UNION ALL SELECT * FROM "+b.Name(other))
		return errors.Join(err, created, replaced)
	}))
	f.reopen()
	f.expect("1a 2a")
	f.must(f.commit(func(b mart.Batch) error {
		return errors.Join(b.Drop(f.Context(), table), b.Rename(f.Context(), other, table))
	}))
	f.expect("1a")
}
