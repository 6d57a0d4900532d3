package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/sqltext"
)

// errMisnamed leaves the mart whole: the ledger knows where each table is, and Tidemark can go on using it.
var errMisnamed = errors.New("Tidemark reads the table, but a direct reader does not find it; free the name, or give the object another with `tidemark rename`") //nolint:staticcheck // it starts with a name

// settle brings the names in the users' schema in line with the ledger, and drops retired tables. Each
// step is repeatable, and is noted before the next, so that a name never stands for either of two tables.
func (m *Mart) settle(ctx context.Context) error {
	withdraw := func(t ledger.Table) (string, bool) { return "", t.Public != "" && t.Public != publicName(t.Name) }
	publish := func(t ledger.Table) (string, bool) { return publicName(t.Name), t.Public != publicName(t.Name) }
	for _, step := range []func(ledger.Table) (string, bool){withdraw, publish} {
		if err := m.rename(ctx, step); err != nil {
			return err
		}
	}
	entry := m.latest().Clone()
	if len(entry.Retired) == 0 || m.open.Load() > 0 {
		return nil
	}
	if err := inParallel(entry.Retired, func(t ledger.Table) error { return m.destroy(ctx, t.ID) }); err != nil {
		return err
	}
	entry.Retired = nil
	return m.append(ctx, entry, nil)
}

// rename moves each table that is due to a public name or, for "", to the hidden schema.
func (m *Mart) rename(ctx context.Context, step func(ledger.Table) (public string, due bool)) error {
	entry := m.latest().Clone()
	var mu sync.Mutex
	var refusals error
	moved := map[string]string{}
	err := inParallel(slices.AppendSeq(slices.Clip(entry.Retired), maps.Values(entry.Tables)), func(t ledger.Table) error {
		public, due := step(t)
		if !due {
			return nil
		}
		err := m.move(ctx, t, public)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			moved[t.ID] = public
		} else if refused(err) {
			refusals, err = errors.Join(refusals, fmt.Errorf("rename %s to %s: %w; %w", m.named(t.ID, t.Public), m.named(t.ID, public), err, errMisnamed)), nil
		}
		return err
	})
	if err != nil {
		return err
	} else if len(moved) == 0 {
		return refusals
	}
	noted := func(t ledger.Table) ledger.Table {
		if public, ok := moved[t.ID]; ok {
			t.Public = public
		}
		return t
	}
	for key, t := range entry.Tables {
		entry.Tables[key] = noted(t)
	}
	for i, t := range entry.Retired {
		entry.Retired[i] = noted(t)
	}
	m.notePlaces(entry, nil)
	if err := m.append(ctx, entry, nil); err != nil {
		return err
	}
	return refusals
}

// move renames a table, unless that is done. To a session that was overtaken, the name may by now be another table's.
func (m *Mart) move(ctx context.Context, t ledger.Table, public string) error {
	return m.persist(ctx, func() error {
		err := m.checkWriter(ctx)
		if err == nil {
			_, err = m.client.Exec(ctx, fmt.Sprintf("ALTER TABLE IF EXISTS %s RENAME TO %s", m.named(t.ID, t.Public), m.named(t.ID, public)))
		}
		return m.mayGoOn(err)
	})
}

func (m *Mart) named(id, public string) string {
	if public == "" {
		return m.hidden(id)
	}
	return m.publicSchema() + "." + sqltext.Name(public)
}
