package files

import (
	"context"
	"regexp"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
)

// inexactInParquet finds the types that DuckDB would write as a double, in milliseconds, without their zone or not at all.
var inexactInParquet = regexp.MustCompile(`\b(U?HUGEINT|INTERVAL|TIME WITH TIME ZONE|BIGNUM|BIT)\b`)

func writeParquet(ctx context.Context, from mart.Snapshot, fields []publish.Field, relation string, file mart.File) error {
	for i, f := range fields {
		if f.Type == schema.Of(schema.Int128) {
			const limit = "99999999999999999999999999999999999999"
			fields[i] = f.Refuse("$ NOT BETWEEN -"+limit+" AND "+limit, "a Parquet decimal holds 38 digits").As(schema.DecimalOf(schema.MaxPrecision, 0))
		} else if inexactInParquet.MatchString(f.Type.String()) {
			fields[i] = f.AsText()
		}
	}
	return from.Export(ctx, publish.Select(fields, relation), file)
}
