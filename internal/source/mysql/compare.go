package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/source/fingerprint"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// maxBuckets keeps the server's sums within its memory for temporary tables.
const maxBuckets = 1 << 17

// A row is hashed as one binary string, which no collation touches. Its bucket
// comes from CRC32, which spreads keys well. Its hash is 60 bits of SHA-256:
// CRC32 is short and linear, and MySQL 9.6 has no MD5. A string that outgrows
// max_allowed_packet is NULL, and leaves its bucket differing.

// hashed lists a column's parts of that string. CONCAT_WS skips NULLs, so a flag
// tells of them, and a length tells where text ends.
func (c *column) hashed() string {
	value := c.Expr
	if c.natural.IsMoment() { // the mart holds a zero date as NULL
		return fmt.Sprintf("IFNULL(%s, '%s')", value, c.appendZeroDate(nil))
	}
	switch {
	case c.natural.Kind == schema.Blob && !strings.HasSuffix(c.kind, "binary") && !strings.HasSuffix(c.kind, "blob"):
		value = "CAST(" + value + " AS BINARY)"
	case c.natural.Kind != schema.Blob && c.isString() && !c.utf8:
		value = "CONVERT(" + value + " USING utf8mb4)"
	}
	if c.isString() {
		value = "LENGTH(" + value + "), " + value
	} else if c.natural.IsFloat() { // within a string, MySQL drops a float's last digits
		exponent := fmt.Sprintf("LEAST(FLOOR(LOG2(IF(%s = 0, 1, ABS(%[1]s)))), 1023)", value)
		value = fmt.Sprintf("ATAN2(%s, -1) < 0, %s, CAST(%[1]s / POW(2, %[2]s) * POW(2, %[3]d) AS SIGNED)", value, exponent, mantissaBits)
	}
	if c.nullable {
		value = "ISNULL(" + c.Expr + "), " + value
	}
	return value
}

// appendHashed is hashed in Go. Each part starts with a comma.
func (c *column) appendHashed(to []byte, v *schema.Vector, row int) []byte {
	switch null := v.IsNull(row); {
	case c.natural.IsMoment() && null:
		return c.appendZeroDate(append(to, ','))
	case null && c.nullable:
		return append(to, ",1"...)
	case null:
		return append(to, ",NULL"...)
	case c.nullable && !c.natural.IsMoment():
		to = append(to, ",0"...)
	}
	to = append(to, ',')
	switch {
	case c.isString() && v.Type.Width() == 0:
		to = append(strconv.AppendInt(to, int64(len(v.Bytes(row))), 10), ',')
	case c.isString():
		to = append(strconv.AppendInt(to, int64(len(c.spell(to, v, row))-len(to)), 10), ',')
	case c.natural.IsFloat() && v.Type.IsFloat():
		return appendFloatParts(to, float(v, row))
	case c.natural.IsFloat():
		n, _ := strconv.ParseFloat(string(c.spell(to, v, row)[len(to):]), 64)
		return appendFloatParts(to, n)
	}
	return c.spell(to, v, row)
}

// mantissaBits makes a whole number of a mantissa, even where its logarithm was rounded up.
const mantissaBits = 54

// appendFloatParts appends a float's sign, exponent and mantissa, which give it exactly.
func appendFloatParts(to []byte, n float64) []byte {
	sign, exponent := byte('0'), 0
	if math.Signbit(n) {
		sign = '1'
	}
	if n != 0 {
		exponent = min(int(math.Floor(math.Log2(math.Abs(n)))), 1023)
	}
	to = strconv.AppendInt(append(to, sign, ','), int64(exponent), 10)
	return strconv.AppendInt(append(to, ','), int64(math.Ldexp(n, mantissaBits-exponent)), 10)
}

func (c *column) appendZeroDate(to []byte) []byte {
	if c.natural.Kind == schema.Date {
		return append(to, "0000-00-00"...)
	}
	return rescaled(append(to, "0000-00-00 00:00:00"...), 0, c.scale)
}

// fingerprints is the rows of a read, as a fingerprint.Source.
type fingerprints struct {
	*read
	layout fingerprint.Layout // of the last sums
	sums   []fingerprint.Sum
}

func (f *fingerprints) pick(columns schema.Columns) []*column {
	picked := make([]*column, len(columns))
	for i, c := range columns {
		picked[i] = &f.table.columns[f.Shape.Columns.Index(c.Name)]
	}
	return picked
}

func (f *fingerprints) text(columns schema.Columns) string {
	return "CONCAT_WS(_binary',', " + sqltext.List(f.pick(columns), (*column).hashed) + ")"
}

func (f *fingerprints) bucket(layout fingerprint.Layout) string {
	return fmt.Sprintf("IFNULL(CRC32(%s) & %d, 0)", f.text(layout.Columns[:layout.Key]), layout.Buckets-1)
}

// Hash implements fingerprint.Source.
func (f *fingerprints) Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64) {
	columns, text := f.pick(layout.Columns), make([]byte, 0, 1024)
	for row := range batch.Rows {
		text = text[:0]
		for i, c := range columns {
			if text = c.appendHashed(text, &batch.Vectors[i], row); i == layout.Key-1 {
				keys[row] = uint64(crc32.ChecksumIEEE(text[1:]))
			}
		}
		sum := sha256.Sum256(text[1:])
		hashes[row] = binary.BigEndian.Uint64(sum[:]) >> 4
	}
}

// Sums implements fingerprint.Source.
func (f *fingerprints) Sums(ctx context.Context, layout fingerprint.Layout) ([]fingerprint.Sum, error) {
	statement := func(piece string) string {
		return fmt.Sprintf("SELECT %s, COUNT(*), SUM(CAST(CONV(LEFT(SHA2(%s, 256), 15), 16, 10) AS UNSIGNED))%s GROUP BY 1 ORDER BY NULL",
			f.bucket(layout), f.text(layout.Columns), f.Rows(piece))
	}
	f.Log(statement(""))
	team, err := f.Team()
	if err != nil {
		return nil, err
	}
	var adding sync.Mutex
	sums := make([]fingerprint.Sum, layout.Buckets)
	add := func(row []driver.Value) error {
		adding.Lock()
		defer adding.Unlock()
		sum := &sums[wrapped(row[0])]
		sum.Rows += int64(wrapped(row[1]))
		sum.Hash += wrapped(row[2])
		return nil
	}
	f.layout, f.sums = layout, sums
	return sums, team.Run(func(s sqlread.Session, pieces iter.Seq[string]) error {
		for piece := range pieces {
			if err := s.Query(ctx, statement(piece), add); err != nil {
				return err
			}
		}
		return nil
	})
}

// wrapped reads a natural number of any length modulo 2^64, and NULL as 0.
func wrapped(value driver.Value) (n uint64) {
	if small, ok := value.(int64); ok {
		return uint64(small)
	}
	for _, digit := range sqlread.Text(nil, value) {
		n = n*10 + uint64(digit-'0')
	}
	return n
}

// Fetch implements fingerprint.Source.
func (f *fingerprints) Fetch(ctx context.Context, layout fingerprint.Layout, buckets fingerprint.Buckets, columns schema.Columns, open func() source.Writer) error {
	flags := make([]byte, layout.Buckets)
	for bucket := range flags {
		if flags[bucket] = '0'; buckets.Has(uint64(bucket)) {
			flags[bucket] = '1'
		}
	}
	team, err := f.Team()
	if err != nil {
		return err
	}
	return f.Copy(ctx, team, f.Pick(columns), fmt.Sprintf("SUBSTRING(_binary'%s', %s + 1, 1) = _binary'1'", flags, f.bucket(layout)), open)
}

// compare reads by fingerprints. Where the snapshot may not cover the rows, a
// write could fall between the sums and the fetch, so the sums are taken again.
func (r *read) compare(ctx context.Context, why string) error {
	if r.table.mergesKeys() { // two spellings of one key would lie in different buckets
		return r.Whole(ctx, mergedKeys)
	}
	f := &fingerprints{read: r}
	mended, err := r.Compare(ctx, f, maxBuckets, why)
	if err != nil || !mended || r.table.steady() {
		return err
	}
	before := f.sums
	if after, err := f.Sums(ctx, f.layout); err != nil || slices.Equal(before, after) {
		return err
	}
	return r.Whole(ctx, "it changed while fingerprints were compared, and only a single statement sees it as of one moment")
}
