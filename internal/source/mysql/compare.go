package mysql

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"strings"

	"tidemark/internal/schema"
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
		return appendFloatParts(to, sqlread.Float(v, row))
	case c.natural.IsFloat():
		n, _ := strconv.ParseFloat(string(c.spell(to, v, row)[len(to):]), 64)
		return appendFloatParts(to, n)
	}
	return c.spell(to, v, row)
}

func (c *column) spell(to []byte, v *schema.Vector, row int) []byte {
	return sqlread.Spelling{Natural: c.natural, Scale: c.scale}.Append(to, v, row)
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
	return sqlread.Rescaled(append(to, "0000-00-00 00:00:00"...), 0, c.scale)
}

// fingerprints is a table as a sqlread.Hasher.
type fingerprints struct{ *table }

func (f fingerprints) pick(columns schema.Columns) []*column {
	picked := make([]*column, len(columns))
	for i, c := range columns {
		picked[i] = &f.columns[f.Shape.Columns.Index(c.Name)]
	}
	return picked
}

func (f fingerprints) text(columns schema.Columns) string {
	return "CONCAT_WS(_binary',', " + sqltext.List(f.pick(columns), (*column).hashed) + ")"
}

func (f fingerprints) bucket(layout fingerprint.Layout) string {
	return fmt.Sprintf("IFNULL(CRC32(%s) & %d, 0)", f.text(layout.Columns[:layout.Key]), layout.Buckets-1)
}

// Hash implements sqlread.Hasher.
func (f fingerprints) Hash(layout fingerprint.Layout, batch *schema.Batch, keys, hashes []uint64) {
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

// Summing implements sqlread.Hasher.
func (f fingerprints) Summing(layout fingerprint.Layout, rows string) string {
	return fmt.Sprintf("SELECT %s, COUNT(*), SUM(CAST(CONV(LEFT(SHA2(%s, 256), 15), 16, 10) AS UNSIGNED))%s GROUP BY 1 ORDER BY NULL",
		f.bucket(layout), f.text(layout.Columns), rows)
}

// Flagged implements sqlread.Hasher.
func (f fingerprints) Flagged(layout fingerprint.Layout, flags []byte) string {
	return fmt.Sprintf("SUBSTRING(_binary'%s', %s + 1, 1) = _binary'1'", flags, f.bucket(layout))
}

// compare reads by fingerprints.
func (r *read) compare(ctx context.Context, why string) error {
	if r.table.mergesKeys() { // two spellings of one key would lie in different buckets
		return r.Whole(ctx, sqlread.MergedKeys)
	}
	return r.CompareAtServer(ctx, fingerprints{r.table}, maxBuckets, r.table.steady(), why)
}
