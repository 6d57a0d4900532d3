package dialect

import "fmt"

const (
	// These round as C does. Trino's round goes through a 64-bit integer.
	roundHalfAway = "IF(abs($1 - truncate($1)) >= 0.5e0, truncate($1) + sign($1), truncate($1))"
	roundHalfEven = "IF(abs($1 - truncate($1)) > 0.5e0 OR abs(mod($1, 2e0)) = 1.5e0, truncate($1) + sign($1), truncate($1))"
	// signBit is false for every NaN, whose sign Trino does not keep.
	signBit = "($1 + 0e0 < 0 OR 1e0 / $1 < 0)"
)

var numberTemplates = map[string]string{
	"isnan(float)":    "is_nan($1)",
	"isinf(float)":    "is_infinite($1)",
	"isfinite(float)": "is_finite($1)",
	"signbit(float)":  signBit,
	"sign(int)":       "sign($1)",
	"sign(decimal)":   "sign($1)",
	"sign(float)":     "IF(is_nan($1), 0, sign($1))",
	"floor(decimal)":  "floor($1)",
	"floor(float)":    "floor($1)",
	"ceil(decimal)":   "ceil($1)",
	"ceil(float)":     "ceil($1)",
	"trunc(int)":      "$1",
	"trunc(decimal)":  "truncate($1)",
	"trunc(float)":    "truncate($1)",
	"round(int)":      "$1",
	"round(decimal)":  "round($1)",
	"round(float)":    roundHalfAway,
	"pi()":            "pi()",
	"sqrt(float)":     "sqrt($1)",
	"&(int,int)":      "bitwise_and($1, $2)",
	"|(int,int)":      "bitwise_or($1, $2)",
	"xor(int,int)":    "bitwise_xor($1, $2)",
	"//(float,float)": "IF($2 = 0 AND $1 IS NOT NULL, fail(8, 'Division by zero'), $1 / $2)",
}

// inexactTemplates are computed by each engine's own mathematical library.
var inexactTemplates = map[string]string{
	"exp(float)":         "exp($1)",
	"cbrt(float)":        "cbrt($1)",
	"pow(float,float)":   "IF($1 = 1 AND $2 IS NOT NULL OR $1 = -1 AND is_infinite($2), 1e0, power($1, $2))",
	"ln(float)":          "ln($1)",
	"log10(float)":       "log10($1)",
	"log2(float)":        "log2($1)",
	"sin(float)":         "sin($1)",
	"cos(float)":         "cos($1)",
	"tan(float)":         "tan($1)",
	"asin(float)":        "asin($1)",
	"acos(float)":        "acos($1)",
	"atan(float)":        "atan($1)",
	"atan2(float,float)": "atan2($1, $2)",
	"degrees(float)":     "degrees($1)",
	"radians(float)":     "radians($1)",
}

func (p *printer) numberFunction(c invocation) string {
	for _, arg := range c.args {
		if !arg.typ.is(intClass, decimalClass, floatClass) {
			return ""
		}
	}
	if sql := p.templated(inexactTemplates, c); sql != "" {
		p.inexact = true
		return sql
	}
	if sql := p.templated(numberTemplates, c); sql != "" {
		return sql
	}
	args, t := sqlOf(c.args), c.result
	var sql string
	switch fmt.Sprint(c.name, len(args)) {
	case "+1":
		return args[0]
	case "-1":
		sql = "(-" + args[0] + ")"
	case "abs1":
		sql = "abs(" + args[0] + ")"
	case "%2":
		if sql = "(" + args[0] + " % " + args[1] + ")"; knownTypes[t.ID].bits < 0 && t.is(intClass) && c.args[1].constant == nil {
			low, _ := t.bounds()
			return p.fill("IF($2 = -1 AND $1 = $3, "+failure("'Overflow in division'")+", $1 % $2)", args[0], args[1], p.number(low, t).sql)
		}
	case "+2", "-2", "*2", "/2":
		sql = "(" + args[0] + " " + c.name + " " + args[1] + ")"
	case "//2":
		if sql = "(" + args[0] + " / " + args[1] + ")"; t.is(decimalClass) { // Trino rounds the quotient
			sql = p.fill("(($1 - $1 % $2) / $2)", args...)
		} else if t.ID == "INTEGER" { // and lets the least integer overflow
			sql = p.as(p.as(args[0], bigintType)+" / "+args[1], t)
		}
	case "round2":
		return p.round(c.args[0], c.args[1], t)
	default:
		return ""
	}
	if t.is(decimalClass) {
		sql = p.as(sql, t)
	}
	return p.checked(sql, t)
}

func (p *printer) round(x, places value, result Type) string {
	n, ok := places.integer()
	switch {
	case !ok || n < -18 || n > 22: // beyond these, a power of ten is not exact
		return ""
	case x.typ.is(floatClass):
		scale, unscale := "*", "/"
		if n < 0 {
			scale, unscale, n = "/", "*", -n
		}
		return p.as(p.let(p.as(x.sql, doubleType), func(d string) string {
			rounded := p.fill(roundHalfAway, fmt.Sprintf("(%s %s 1e%d)", d, scale, n))
			return p.fill("IF(NOT is_finite($1), $2, $1)", fmt.Sprintf("(%s %s 1e%d)", rounded, unscale, n), d)
		}), result)
	case n >= 0: // a cast to a smaller scale rounds
		return p.as(x.sql, result)
	}
	return p.checked(p.as(fmt.Sprintf("round(CAST(%s AS decimal(38,%d)), %d)", x.sql, x.typ.Scale, n), result), result)
}
