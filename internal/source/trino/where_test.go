package trino

import (
	"testing"

	"tidemark/internal/schema"
	"tidemark/internal/trino"
)

func TestLiteralsTakeTheirColumnsTypes(t *testing.T) {
	r := &relation{types: map[string]schema.Type{"Amount": schema.DecimalOf(9, 2)}}
	for _, c := range []trino.Column{{Name: "id", Type: "bigint"}, {Name: `the "day"`, Type: "date"}, {Name: "code", Type: "varchar"}, {Name: "amount", Type: "varchar"}} {
		r.columns = append(r.columns, newColumn(c))
	}
	for condition, want := range map[string]string{
		`ID not in ('1', NULL, 2)`:                 `ID not in (DECIMAL '1', NULL, 2)`,
		`"the ""day""" BETWEEN 'a' AND 'b'`:        `"the ""day""" BETWEEN TIMESTAMP 'a' AND TIMESTAMP 'b'`,
		`amount>'5' or amount < 1.5`:               `CAST("amount" AS decimal(38, 18))>DECIMAL '5' or CAST("amount" AS decimal(38, 18)) < 1.5`,
		`code = '007' and code <> 'id = ''1'''`:    "",
		`f(id, '1') /* id = '1' */ and o.id = '1'`: "",
	} {
		if want == "" {
			want = condition
		}
		if got := r.typedLiterals(condition); got != want {
			t.Errorf("%s became %s, want %s", condition, got, want)
		}
	}
}
