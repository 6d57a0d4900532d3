package apply

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// RepeatedKey describes a key that a relation holds more than once, or returns "".
func RepeatedKey(ctx context.Context, r mart.Reader, relation string, key schema.Columns) (string, error) {
	keys := sqltext.Columns("t", key)
	return mart.Text(ctx, r, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s AS t GROUP BY %[2]s HAVING count(*) > 1 ORDER BY %[2]s LIMIT 1) AS t",
		sqltext.Described("t", key), keys, relation))
}

// OnePerKey returns the staged rows with one for each key: the one with the
// latest cursor. Where that leaves rows that differ, nothing can decide, and it fails.
func (r Read) OnePerKey(ctx context.Context, w mart.Workspace) (mart.Relation, error) {
	repeated, err := RepeatedKey(ctx, w, r.Staged.Name, r.Key)
	if err != nil || repeated == "" {
		return r.Staged, err
	}
	columns, latest := sqltext.Columns("t", r.Columns), r.Staged.Name
	remedy := "name a `cursor` that tells which is later"
	if len(r.Cursor) > 0 {
		latest = fmt.Sprintf("(SELECT * FROM %s AS t QUALIFY rank() OVER (PARTITION BY %s ORDER BY %s DESC NULLS LAST) = 1)",
			latest, sqltext.Columns("t", r.Key), sqltext.Columns("t", r.Cursor))
		remedy = fmt.Sprintf("give the later one a higher %s", r.Cursor[0].Name)
	}
	chosen, err := w.Compute(ctx, fmt.Sprintf("SELECT %s FROM %s AS t GROUP BY %s", columns, latest, strings.Join(sqltext.Identities("t", r.Columns), ", ")))
	if err != nil {
		return chosen, err
	}
	if repeated, err = RepeatedKey(ctx, w, chosen.Name, r.Key); repeated != "" {
		err = fmt.Errorf("the key (%s) occurs more than once at the source, with different values; correct the rows, add columns to `key`, or %s", repeated, remedy)
	}
	return chosen, err
}

// RepeatedByChange describes a key that a table would hold more than once after a difference, or returns "".
func RepeatedByChange(ctx context.Context, r mart.Reader, held string, d mart.Difference) (string, error) {
	keys := sqltext.Columns("t", d.Key)
	if d.RepeatsKey {
		return RepeatedKey(ctx, r, "("+mart.Copies(d.Key, d.Name)+")", d.Key)
	}
	if len(d.Key) == 0 || d.Added == d.Updated {
		return "", nil
	}
	inserted := mart.Relation{Name: fmt.Sprintf("(SELECT %s FROM %s AS t GROUP BY %[1]s HAVING min(%[3]s) > 0)", keys, d.Name, mart.Weight)}
	clashes, err := semiJoin(ctx, r, mart.Relation{Name: held}, inserted, d.Key)
	if err != nil {
		return "", err
	}
	return mart.Text(ctx, r, fmt.Sprintf("SELECT %s FROM %s LIMIT 1", sqltext.Described("t", d.Key), clashes))
}
