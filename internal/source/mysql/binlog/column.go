package binlog

import (
	"encoding/hex"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Column is what the log does not tell of a column, as information_schema spells it.
type Column struct {
	Name, Kind, Type   string
	Charset, Collation string
	Bytes, Scale       int
	Virtual            bool

	labels []string // of an enum or a set
}

var (
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
	// MariaDB logs these as it does a BINARY of this size.
	addressBytes = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}
	label        = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

// IsInteger reports whether the column's literals are also the server's text of its values.
func (c *Column) IsInteger() bool { return integerBits[c.Kind] > 0 }

// IsText reports whether values that differ may compare as equal, under a collation.
func (c *Column) IsText() bool { return c.Collation != "" && c.Kind != "enum" && c.Kind != "set" }

// Literal appends a decoded value as SQL from which the server selects what it
// would from the column. It reports false where that is not certain, or for a key
// where a comparison with the column might not find the value.
func (c *Column) Literal(to []byte, value any, key bool) ([]byte, bool) {
	if c.Virtual || c.Kind == "json" { // the server need not compute the one, and the library prints the other in its own way
		return to, false
	}
	switch v := reflect.ValueOf(value); {
	case value == nil:
		return append(to, "NULL"...), !key
	case v.CanInt():
		return c.integer(to, v.Int())
	case v.CanFloat(): // 0 equals -0, and a DOUBLE(M,D) is compared roughly
		return strconv.AppendFloat(to, v.Float(), 'e', -1, 64), !key && (v.Float() != 0 || !math.Signbit(v.Float()))
	}
	switch v := value.(type) {
	case []byte:
		return c.bytes(to, v), true
	case string:
		return c.text(to, v, key)
	}
	return to, false
}

func (c *Column) integer(to []byte, n int64) ([]byte, bool) {
	switch {
	case c.Kind == "enum", c.Kind == "set":
		return c.labelled(to, uint64(n))
	case c.Kind == "bit":
		return strconv.AppendUint(to, uint64(n), 10), true
	case strings.Contains(c.Type, " unsigned") && c.IsInteger():
		unused := 64 - integerBits[c.Kind]
		return strconv.AppendUint(to, uint64(n)<<unused>>unused, 10), true
	}
	return strconv.AppendInt(to, n, 10), true
}

func (c *Column) labelled(to []byte, n uint64) ([]byte, bool) {
	// The catalog escapes some characters, and shows others as a question mark.
	if strings.ContainsAny(c.Type, `\?`) || c.Charset == "" || c.Charset == "binary" {
		return to, false
	}
	if c.labels == nil {
		for _, parts := range label.FindAllStringSubmatch(c.Type, -1) {
			c.labels = append(c.labels, parts[1])
		}
	}
	var chosen []string
	for i, text := range c.labels {
		if c.Kind == "enum" && n == uint64(i+1) || c.Kind == "set" && n>>i&1 == 1 {
			chosen = append(chosen, text)
		}
	}
	return append(to, "'"+strings.Join(chosen, ",")+"'"...), !slices.Contains(chosen, "") && (chosen != nil || c.Kind == "set")
}

func (c *Column) text(to []byte, text string, key bool) ([]byte, bool) {
	switch c.Kind {
	case "decimal":
		return append(to, text...), true
	case "time":
		return append(to, "CAST('"+text+"' AS TIME("+strconv.Itoa(c.Scale)+"))"...), true
	case "date", "datetime", "timestamp":
		day, _, _ := strings.Cut(text, " ")
		_, err := time.Parse(time.DateOnly, day)
		return append(to, "'"+text+"'"...), err == nil || !key
	}
	return c.bytes(to, []byte(text)), true
}

func (c *Column) bytes(to, value []byte) []byte {
	before, after, size := "_binary x'", "'", addressBytes[c.Kind]
	switch {
	case size > 0:
		before, after = "CAST(x'", "' AS "+c.Kind+")"
	case c.Kind == "binary":
		size = c.Bytes
	case c.Collation != "":
		before, after = "_"+c.Charset+" x'", "' COLLATE "+c.Collation
	}
	to = hex.AppendEncode(append(to, before...), value)
	return append(to, strings.Repeat("00", max(size-len(value), 0))+after...) // the log drops the padding
}
