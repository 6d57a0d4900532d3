package marttest

import "tidemark/internal/mart"

func snapshotStands(f *fixture) {
	f.create("(1, 'a')")
	snapshot, err := f.Mart.Snapshot(f.Context())
	f.must(err)
	defer snapshot.Discard()
	before, err := snapshot.States(f.Context())
	f.must(err)
	f.must(f.apply(nil, "(2, 'b', 1)"))
	rows, err := mart.Counts(f.Context(), snapshot, snapshot.Name(table), "count(*)")
	f.must(err)
	after, err := snapshot.States(f.Context())
	f.must(err)
	if rows[0] != 1 || after[table.Object].Rows != before[table.Object].Rows {
		f.Errorf("it sees %d rows and the state %+v, of a later commit", rows[0], after[table.Object])
	}
	f.expect("1a 2b")
}
