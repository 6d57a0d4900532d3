package cell

import (
	"math/big"
	"testing"
	"time"

	"tidemark/internal/schema"
)

// A type that was chosen for some cells must take them, also when it was
// widened from another's, and an exact number must keep its value.
func FuzzTypes(f *testing.F) {
	seeds := []string{"1", "-12.50", "1,234.5", "1.234,5", "(7)", "1.5e-7", "1e+300", "0.0e-99", "9223372036854775808", "true", "infinity",
		"2024-02-29", "3/25/24 1:02 pm", "22-Mar-2012", "2024-01-01T00:00:00.123456789", "2024-01-01 00:00+05:30", "09:30", "007"}
	for i, seed := range seeds {
		f.Add(seed, seeds[(i+1)%len(seeds)], i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, first, second string, german bool) {
		if first == "" || second == "" {
			return
		}
		rules := Rules{Style: Style{Point, MonthFirst}}
		if german {
			rules.Style = Style{Comma, DayFirst}
		}
		var a, b Evidence
		a.Observe([]byte(first), 0, &rules)
		b.Observe([]byte(second), 0, &rules)
		held, later := a.Need(rules.Style), b.Need(rules.Style)
		for text, types := range map[string][]schema.Type{first: {held.Type(), held.With(later).Type()}, second: {later.Widen(held.Type())}} {
			for _, typ := range types {
				parser, v := NewParser(typ, rules), schema.NewVector(typ)
				if !parser.Append(&v, []byte(text)) || v.Len() != 1 {
					t.Fatalf("%s does not take %q", typ, text)
				}
				if typ.IsExactNumber() && !german {
					checkValue(t, &v, text)
				}
			}
		}
	})
}

func checkValue(t *testing.T, v *schema.Vector, text string) {
	want, plain := new(big.Rat).SetString(text)
	var got big.Int
	if v.Type.Width() <= 8 {
		got.SetInt64(v.Int(0))
	} else {
		high, low := v.Int128(0)
		got.Add(got.Lsh(big.NewInt(high), 64), new(big.Int).SetUint64(low))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Type.Scale)), nil)
	if plain && want.Cmp(new(big.Rat).SetFrac(&got, unit)) != 0 {
		t.Fatalf("%q became %s as %s", text, &got, v.Type)
	}
}

func TestEveryDay(t *testing.T) {
	for day := time.Date(1599, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2402; day = day.AddDate(0, 0, 1) {
		if got, ok := civilDays(day.Year(), int(day.Month()), day.Day()); !ok || int64(got)*secondsPerDay != day.Unix() {
			t.Fatalf("%s is day %d, %v", day, got, ok)
		}
		if _, ok := civilDays(day.Year(), int(day.Month()), day.Day()+1); ok != (day.AddDate(0, 0, 1).Day() > 1) {
			t.Fatalf("the day after %s in its month: %v", day, ok)
		}
	}
}

// A declared number takes a cell exactly, or leaves its vector as it was.
func FuzzDeclaredNumber(f *testing.F) {
	for i, seed := range []string{"127", "-128.0", "007", "1e2", "18446744073709551615", "-0.00", "99999999999999999999999999999999999999", ".5e-3"} {
		f.Add(seed, uint8(i), uint8(18), uint8(4))
	}
	f.Fuzz(func(t *testing.T, text string, kind, precision, scale uint8) {
		typ := schema.DecimalOf(1+int(precision%38), int(scale%(2+precision%38)))
		if kinds := []schema.Kind{schema.Int8, schema.Int16, schema.Int32, schema.Int64, schema.Int128}; int(kind) < len(kinds) {
			typ = schema.Of(kinds[kind])
		}
		parser, v := NewParser(typ, Rules{Style: Style{Decimal: Point}, Declared: true}), schema.NewVector(typ)
		if text != "" && parser.Append(&v, []byte(text)) {
			checkValue(t, &v, text)
		} else if len(v.Data) > 0 {
			t.Fatalf("%q was refused, and left %v", text, v.Data)
		}
	})
}

// Where package time also reads a moment, the two agree.
func FuzzMoment(f *testing.F) {
	layouts := []string{time.RFC3339Nano, "2006-01-02 15:04:05 -0700", "1/2/2006 3:04 PM", "2-Jan-06", "January 2, 2006 15:04", "2006/1/2"}
	for _, layout := range layouts {
		f.Add(time.Date(2024, 2, 29, 12, 5, 6, 789, time.FixedZone("", -9000)).Format(layout))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var m moment
		if !m.parse([]byte(text), MonthFirst, "") {
			return
		}
		for _, layout := range layouts {
			if want, err := time.Parse(layout, text); err == nil && (want.Unix() != m.unix() || want.Nanosecond() != m.nanos) {
				t.Fatalf("%q is %s, and was read as %s", text, want, time.Unix(m.unix(), int64(m.nanos)).UTC())
			}
		}
	})
}
