package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/change"
	"tidemark/internal/source/mysql/binlog"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

const (
	// MariaDB turns a list of 1000 values into a subquery, which may not use the index.
	listedImages = 999
	// The server tries each row against all alternatives, where a list is searched by halves.
	alternativeImages = 200
)

// stageLogged stages a feed's changes. Logged values never go straight to the mart:
// the server selects from them, or from the table, as in any other read.
func (r *read) stageLogged(ctx context.Context, f *logFeed) error {
	appended := r.Mode == project.Append && !f.keyed
	if f.flooded() {
		r.witnessed = true // its deletes may not have been decoded
		return r.Whole(ctx, "the binary log shows that a large part of it changed")
	}
	if f.truncated && !appended {
		return source.Unfit("the table was truncated")
	}
	// A key weighs 1 where it may have left, and a row as many copies as were added.
	weights := map[byte]int64{logInsert: 1, logAfter: 1, logDelete: -1, logBefore: -1}
	switch {
	case appended:
		weights = map[byte]int64{logInsert: 1}
	case f.keyed && r.Mode.KeepsRows():
		weights = nil
	case f.keyed && r.Where != "":
		weights = map[byte]int64{logDelete: 1, logBefore: 1, logTouch: 1}
	case f.keyed:
		weights = map[byte]int64{logDelete: 1, logBefore: 1}
	}
	var net change.Net
	defer net.Close()
	changes := 0
	err := f.spool.Each(func(record []byte) error {
		changes++
		return net.Add(record[1:], weights[record[0]])
	})
	switch {
	case err != nil:
		return err
	case f.keyed:
		return r.stageLoggedKeys(ctx, f, &net, changes)
	case changes > 0 && r.Where != "":
		return source.Unfit("it has no key, so only the table can show which of the changed rows meet its condition")
	}
	err = r.Begin(ctx, source.Plan{Extent: source.Added, Method: string(project.ByLog), Statement: r.Select(r.Fields, "/* the row was captured */"),
		Reason: "The binary log holds the rows that were added and removed, which are netted."})
	if err != nil {
		return err
	}
	if err := r.convertLogged(ctx, f, &net, func(weight int64) int64 { return weight }, r.Target.Rows); err != nil {
		return err
	}
	if appended && (f.removed || f.truncated) { // the loader must learn that the source has shrunk
		_, err := r.Count(ctx, r.snapshot.session)
		return err
	}
	return r.convertLogged(ctx, f, &net, func(weight int64) int64 { return -weight }, r.Target.Deleted)
}

// stageLoggedKeys fetches the changed keys from the snapshot. Doing so twice does no harm.
func (r *read) stageLoggedKeys(ctx context.Context, f *logFeed, keys *change.Net, changes int) error {
	switch {
	case changes > 0 && r.table.mergesKeys():
		return source.Unfit(sqlread.MergedKeys)
	case changes > listedImages && !r.Shape.Unique:
		return source.Unfit("many rows changed, and no index proves the key unique")
	}
	err := r.Begin(ctx, source.Plan{Extent: source.Changed, Method: string(project.ByLog), Statement: r.Select(r.Fields, "/* the key is among those captured */"),
		Reason: "The binary log names the keys that changed, and their rows are fetched from the snapshot."})
	if err != nil || changes == 0 {
		return err
	}
	if err := r.convertLogged(ctx, f, keys, func(weight int64) int64 { return min(weight, 1) }, r.Target.Deleted); err != nil {
		return err
	}
	size := listedImages
	if len(f.places) > 1 {
		size = alternativeImages
	}
	stream := r.Stream(r.Fields, r.Target.Rows(ctx))
	return stream.Close(inLiterals(keys, size, func(int64) int64 { return 1 }, func(chunk [][]string) error {
		return r.selectLogged(ctx, r.Select(r.Fields, f.among(chunk)), stream)
	}))
}

// among is the condition that a row has one of these keys, to the byte, so that no two chunks find the same row.
func (f *logFeed) among(keys [][]string) string {
	if len(f.places) == 1 {
		return isAmong(&f.columns[f.places[0]], slices.Concat(keys...))
	}
	return sqltext.Join(keys, " OR ", func(key []string) string {
		parts := make([]string, len(key))
		for i, at := range f.places {
			parts[i] = isAmong(&f.columns[at], key[i:i+1])
		}
		return strings.Join(parts, " AND ")
	})
}

func isAmong(c *binlog.Column, literals []string) string {
	name := "t." + sqlread.Name(c.Name)
	condition := name + " IN (" + strings.Join(literals, ", ") + ")"
	if c.IsText() {
		binary := func(expr string) string { return "CAST(" + expr + " AS BINARY)" }
		condition += " AND " + binary(name) + " IN (" + sqltext.List(literals, binary) + ")"
	}
	return condition
}

// convertLogged writes copies of images, as the server gives their values.
func (r *read) convertLogged(ctx context.Context, f *logFeed, images *change.Net, copies func(weight int64) int64, open func(context.Context) source.Writer) error {
	columns := r.Pick(r.Shape.Columns.Pick(f.names...))
	plain := !slices.ContainsFunc(f.places, func(at int) bool { return !f.columns[at].IsInteger() })
	var stream *sqlread.Stream
	err := inLiterals(images, listedImages, copies, func(chunk [][]string) error {
		if stream == nil {
			stream = r.Stream(columns, open(ctx))
		}
		if plain {
			return addIntegers(stream, chunk)
		}
		for i, name := range f.names {
			chunk[0][i] += " AS " + sqlread.Name(name)
		}
		rows := sqltext.Join(chunk, " UNION ALL ", func(row []string) string { return "SELECT " + strings.Join(row, ", ") })
		return r.selectLogged(ctx, (&sqlread.Table{Item: "(" + rows + ") t"}).Select(columns), stream)
	})
	if stream != nil {
		err = stream.Close(err)
	}
	if _, misfit := errors.AsType[*sqlread.MisfitError](err); misfit { // its row may be gone
		return source.Unfit("a logged value does not fit its column")
	}
	return err
}

// selectLogged runs a statement of logged values. If the server refuses them, the table can still be compared.
func (r *read) selectLogged(ctx context.Context, statement string, stream *sqlread.Stream) error {
	var staging error
	err := r.snapshot.session.Query(ctx, statement, func(row []driver.Value) error {
		staging = stream.Add(row)
		return staging
	})
	if err != nil && staging == nil && !fatal(ctx, err) {
		return source.Unfit("the server refused the logged values (" + err.Error() + ")")
	}
	return err
}

func addIntegers(stream *sqlread.Stream, rows [][]string) error {
	values := make([]driver.Value, len(rows[0]))
	for _, row := range rows {
		for i, literal := range row {
			if values[i] = literal; literal == "NULL" {
				values[i] = nil
			}
		}
		if err := stream.Add(values); err != nil {
			return err
		}
	}
	return nil
}

// inLiterals visits copies of the images, in chunks that each fit a statement.
func inLiterals(images *change.Net, size int, copies func(weight int64) int64, visit func(chunk [][]string) error) error {
	var chunk [][]string
	bytes := 0
	err := images.Each(func(image change.Image, weight int64) error {
		for range copies(weight) {
			var row []string
			for rest := image; len(rest) > 0; {
				var value []byte
				value, rest = rest.Next()
				row = append(row, string(value))
			}
			if chunk, bytes = append(chunk, row), bytes+len(image); len(chunk) < size && bytes < maxImage/2 {
				continue
			}
			if err := visit(chunk); err != nil {
				return err
			}
			chunk, bytes = chunk[:0], 0
		}
		return nil
	})
	if err != nil || len(chunk) == 0 {
		return err
	}
	return visit(chunk)
}
