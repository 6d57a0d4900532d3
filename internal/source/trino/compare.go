package trino

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"tidemark/internal/schema"
	"tidemark/internal/source/fingerprint"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

const (
	maxBuckets   = 1 << 16 // their flags must fit a statement, of a million characters
	maxArguments = 100     // of one call; Trino takes 127

	// Each value is hashed by itself, since Trino joins no more than a megabyte, and then their hashes are.
	nullHash = 0x1e3779b97f4a7c15 // arbitrary
	javaNaN  = 0x7ff8000000000000

	oddKey = "tidemark: a key is not a plain number"
)

// numberInText reports whether `types` makes an exact number of a text.
func (c *column) numberInText() bool { return c.Natural.Kind == schema.Text && c.Type.IsExactNumber() }

// mergesKeys reports whether two texts that Trino tells apart may become one value.
func (c *column) mergesKeys() bool {
	return c.Type != c.Natural && (c.Natural.Width() == 0 && c.Type.Width() > 0 && !c.numberInText() || c.Type.IsFloat())
}

// hashed is the bytes of a value. Those of the mart's value equal them only if it would be loaded as that.
func (c *column) hashed(isKey bool) string {
	value := varchar(c.Expr)
	switch {
	case c.Natural.Kind == schema.Blob:
		return c.Expr
	case c.Natural.IsFloat():
		return "to_ieee754_64(" + c.Expr + ")"
	case c.Type.IsFloat():
		float := map[schema.Kind]string{schema.Float32: "real", schema.Float64: "double"}[c.Type.Kind]
		return fmt.Sprintf("coalesce(to_ieee754_64(TRY_CAST(%s AS %s)), to_utf8(%[1]s))", value, float)
	case c.numberInText():
		plain := pointed(value)
		if isKey { // as 01, it would not share a bucket with 1
			respelled := pointed(varchar(fmt.Sprintf("TRY_CAST(%s AS decimal(38, %d))", value, c.Type.Scale)))
			plain = fmt.Sprintf("IF(%s IS DISTINCT FROM %s, fail('%s'), %[1]s)", plain, respelled, oddKey)
		}
		value = plain
	}
	return "to_utf8(" + value + ")"
}

// pointed gives the text of a number a point, and no zeros at its end. Trino 434
// fails to compile some scans of a database that do so with regular expressions.
func pointed(text string) string {
	return fmt.Sprintf("rtrim(%s || IF(strpos(%[1]s, '.') = 0, '.', ''), '0')", text)
}

// appendHashed is hashed in Go, for a value that is not NULL. It appends to an empty buffer.
func (c *column) appendHashed(to []byte, v *schema.Vector, row int) []byte {
	var n float64
	switch {
	case v.Type.IsFloat():
		n = sqlread.Float(v, row)
	case c.Natural.IsFloat():
		n, _ = strconv.ParseFloat(string(sqlread.Spelling{}.Append(nil, v, row)), 64)
	case c.numberInText():
		if to = c.Append(to, v, row); !slices.Contains(to, '.') {
			to = append(to, '.')
		}
		return to
	default:
		return c.Append(to, v, row)
	}
	if math.IsNaN(n) {
		return binary.BigEndian.AppendUint64(to, javaNaN)
	}
	return binary.BigEndian.AppendUint64(to, math.Float64bits(n))
}

// fingerprints is a table as a sqlread.Hasher.
type fingerprints struct{ *table }

func (f fingerprints) column(name string) *column { return &f.columns[f.Shape.Columns.Index(name)] }

// hash is that of some columns, with no sign.
func (f fingerprints) hash(columns schema.Columns) string {
	var groups [][]string
	for some := range slices.Chunk(columns.Names(), maxArguments) {
		for i, name := range some {
			some[i] = fmt.Sprintf("coalesce(xxhash64(%s), X'%016x')", f.column(name).hashed(slices.Contains(f.Shape.Key, name)), uint64(nullHash))
		}
		groups = append(groups, some)
	}
	joined := sqltext.Join(groups, " || ", func(hashes []string) string { return "concat(X'', " + strings.Join(hashes, ", ") + ")" })
	return "bitwise_right_shift(from_big_endian_64(xxhash64(" + joined + ")), 1)"
}

func (f fingerprints) bucket(layout fingerprint.Layout) string {
	return fmt.Sprintf("%s %% %d", f.hash(layout.Columns[:layout.Key]), layout.Buckets)
}

// Hash implements sqlread.Hasher.
func (f fingerprints) Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64) {
	width := 8 * len(layout.Columns)
	joined, scratch := make([]byte, width*batch.Rows), []byte(nil)
	for i, named := range layout.Columns {
		c, v := f.column(named.Name), &batch.Vectors[i]
		for row := range batch.Rows {
			hash := uint64(nullHash)
			if !v.IsNull(row) {
				scratch = c.appendHashed(scratch[:0], v, row)
				hash = xxhash.Sum64(scratch)
			}
			binary.BigEndian.PutUint64(joined[row*width+8*i:], hash)
		}
	}
	for row := range batch.Rows {
		keys[row], hashes[row] = xxhash.Sum64(joined[row*width:][:8*layout.Key])>>1, xxhash.Sum64(joined[row*width:][:width])>>1
	}
}

// Summing implements sqlread.Hasher.
func (f fingerprints) Summing(layout fingerprint.Layout, rows string) string {
	return fmt.Sprintf("SELECT %s, count(*), sum(CAST(%s AS decimal(19)))%s GROUP BY 1", f.bucket(layout), f.hash(layout.Columns), rows)
}

// Flagged implements sqlread.Hasher.
func (f fingerprints) Flagged(layout fingerprint.Layout, flags []byte) string {
	return fmt.Sprintf("substr(to_utf8('%s'), %s + 1, 1) = to_utf8('1')", flags, f.bucket(layout))
}

// compare reads by fingerprints. Where rows are kept, it is no harm that some are fetched from a later state.
func (r *read) compare(ctx context.Context, why string) error {
	f := fingerprints{r.table}
	if slices.ContainsFunc(r.Shape.Key, func(name string) bool { return f.column(name).mergesKeys() }) {
		return r.Whole(ctx, sqlread.MergedKeys)
	}
	err := r.CompareAtServer(ctx, f, maxBuckets, r.Mode.KeepsRows(), why)
	switch failure, failed := errors.AsType[*trino.Error](err); {
	case !failed:
	case failure.Message == "Trino: "+oddKey:
		return r.Whole(ctx, sqlread.MergedKeys)
	case failure.Name == "COMPILER_ERROR", failure.Name == "QUERY_EXCEEDED_COMPILER_LIMIT":
		return r.Whole(ctx, "Trino cannot compile the hash of its rows, as happens with hundreds of columns")
	}
	return err
}
