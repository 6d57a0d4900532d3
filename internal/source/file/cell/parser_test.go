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
	if v.Type.Width() == 8 {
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
