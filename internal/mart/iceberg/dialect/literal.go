package dialect

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"tidemark/internal/sqltext"
)

func (p *printer) literal(l literal) value {
	if l.IsNull {
		return p.null(l.Type)
	}
	v, err := p.decode(l)
	if err != nil {
		v.sql = p.refuse("a constant of type %s", l.Type)
	}
	v.typ = l.Type
	return v
}

func (p *printer) decode(l literal) (v value, err error) {
	text := string(l.Value)
	if digits := strings.TrimPrefix(text, "-"); l.Type.is(dateClass) && digits == "2147483647" || l.Type.is(timestampClass, instantClass) && digits == "9223372036854775807" {
		return v, errors.New("infinite")
	}
	switch t := l.Type; t.class() {
	case boolClass:
		return value{sql: text, constant: &constant{text: text}}, nil
	case intClass, decimalClass:
		n, err := decodeInteger(l.Value)
		return p.number(new(big.Rat).SetFrac(n, powerOfTen(t.Scale)), t), err
	case floatClass:
		text = strings.Trim(text, `"`)
		return value{sql: p.as("DOUBLE "+sqltext.String(text), t), constant: &constant{text: text}}, nil
	case textClass:
		err = json.Unmarshal(l.Value, &text)
		return textConstant(text), err
	case dateClass:
		return value{sql: "date_add('day', " + text + ", DATE '1970-01-01')"}, json.Unmarshal(l.Value, new(int32))
	case timestampClass:
		return value{sql: p.fromMicros("BIGINT " + sqltext.String(text))}, json.Unmarshal(l.Value, new(int64))
	case instantClass:
		return value{sql: p.instant(p.fromMicros("BIGINT "+sqltext.String(text)), utc)}, json.Unmarshal(l.Value, new(int64))
	case intervalClass:
		var parts struct{ Months, Days, Micros int64 }
		err = json.Unmarshal(l.Value, &parts)
		return p.interval(constantSpan(parts.Months, parts.Days, parts.Micros)), err
	case listClass, structClass:
		var nested struct{ Children []literal }
		err = json.Unmarshal(l.Value, &nested)
		for i := range nested.Children {
			nested.Children[i].Type = t.Fields[min(i, len(t.Fields)-1)].Type
		}
		return value{sql: p.construct(t, mapped(nested.Children, p.literal))}, err
	}
	return v, fmt.Errorf("unknown type %s", l.Type)
}

// decodeInteger reads a JSON number, or the halves of one of 128 bits.
func decodeInteger(data []byte) (*big.Int, error) {
	if n, ok := new(big.Int).SetString(string(data), 10); ok {
		return n, nil
	}
	var halves struct {
		Upper int64
		Lower uint64
	}
	err := json.Unmarshal(data, &halves)
	n := big.NewInt(halves.Upper)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(halves.Lower)), err
}

func textConstant(text string) value {
	return value{sql: sqltext.String(text), typ: varcharType, constant: &constant{text: text}}
}

// number prints a constant of an integer or decimal type that it fits.
func (p *printer) number(n *big.Rat, t Type) value {
	text := n.FloatString(t.Scale)
	v := value{sql: text, typ: t, constant: &constant{text: text}}
	switch stored := p.stored(t); {
	case t.ID == "HUGEINT" && len(strings.TrimPrefix(text, "-")) > 38:
		p.refuse("the number %s, which has more than 38 digits", text)
	case t.is(decimalClass):
		v.sql = p.as(sqltext.String(text), t)
	case stored != "integer" || n.Sign() < 0:
		v.sql = strings.ToUpper(stored) + " " + sqltext.String(text)
	}
	return v
}

func bigint(n int64) string { return "BIGINT '" + strconv.FormatInt(n, 10) + "'" }
