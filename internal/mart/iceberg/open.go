// Package iceberg is the mart on a Trino cluster, over Iceberg tables.
//
// A DuckDB in memory holds an empty model of each table. It gives every query
// its meaning: the dialect prints DuckDB's own plan as Trino's SQL. It also
// holds the stages and differences that are small, so that only a query that
// reads a table of the cluster costs a statement there.
package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/mart"
	"tidemark/internal/mart/duck"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/schema"
	"tidemark/internal/trino"
)

// Mart is one session on a mart.
type Mart struct {
	settings
	local  *duck.Mart
	client *trino.Client
	ledger ledger.Ledger
	lease  ledger.Lease
	serial atomic.Int64 // numbers the session's tables and files

	// enter takes the lease, which a reader needs only once it leaves something in the cluster.
	enter    func() error
	endLease func(tidy bool) error
	dropping errgroup.Group
	// untidy has the next writer clear up after this session. unsure is set by a commit
	// that may or may not have happened, after which only the ledger knows what can go.
	untidy, unsure atomic.Bool

	committing sync.Mutex // held while an entry is made and settled
	unsettled  error      // what went wrong after the last commit

	mu     sync.RWMutex // guards the entry together with its model in DuckDB
	entry  ledger.Entry
	open   atomic.Int64 // workspaces, which may be reading retired tables
	places sync.Map     // by id, the name of each table that is in the users' schema
	stages sync.Map     // by name in DuckDB

	log batchLog
}

// Open opens the mart at a trino:// URL, creating it unless it is only to be read.
func Open(ctx context.Context, options mart.Options) (_ mart.Mart, err error) {
	m := &Mart{lease: ledger.NewLease(!options.ReadOnly && !options.Scratch)}
	if m.settings, err = readSettings(options); err == nil && !options.Scratch {
		m.ledger.Storage, err = m.openStorage(m.lease.Session)
	}
	if err != nil {
		return nil, fmt.Errorf("mart: %w", err)
	}
	m.enter = sync.OnceValue(func() (err error) {
		m.endLease, err = m.ledger.Hold(context.WithoutCancel(ctx), m.lease)
		return err
	})
	m.dropping.SetLimit(4)
	if options.Scratch {
		err = m.connect(ctx, options, options.TimeZone)
	} else {
		err = m.start(ctx, options)
	}
	switch {
	case err != nil:
		return nil, errors.Join(err, m.Close())
	case options.Scratch:
		return trial{m.local, m}, nil
	}
	return m, nil
}

func (m *Mart) connect(ctx context.Context, options mart.Options, timeZone string) error {
	local, err := duck.Open(ctx, mart.Options{Scratch: true, TimeZone: timeZone, MemoryLimit: options.MemoryLimit})
	if err != nil {
		return err
	}
	m.local = local.(*duck.Mart)
	m.client, err = trino.Connect(m.Address, m.session(m.lease.Session, m.local.TimeZone()))
	return err
}

func (m *Mart) start(ctx context.Context, options mart.Options) error {
	entry, err := m.ledger.Latest(ctx)
	if err != nil {
		return fmt.Errorf("open the mart %s: %w", m.Address, err)
	}
	if entry.Number > 0 && entry.Catalog != m.Catalog {
		return fmt.Errorf("the storage %s belongs to a mart in the catalog %s; name that catalog, or another schema or storage", m.ledger.URL(""), entry.Catalog)
	}
	zone := cmp.Or(entry.TimeZone, options.TimeZone)
	if err := errors.Join(mart.CheckTimeZone(m.String(), zone, options.TimeZone), m.connect(ctx, options, zone)); err != nil {
		return err
	}
	previous := entry.Writer
	if m.entry = entry; m.lease.Writer {
		if previous, err = m.claim(ctx); err != nil {
			return err
		}
	}
	m.notePlaces(m.entry, nil)
	if err := m.model(ctx); err != nil || !m.lease.Writer {
		return err
	}
	return m.recover(ctx, previous)
}

// claim makes this session the mart's writer, and returns the one before.
func (m *Mart) claim(ctx context.Context) (previous string, err error) {
	if m.entry.Number == 0 {
		if err := m.create(ctx); err != nil {
			return "", err
		}
	}
	if err := m.enter(); err != nil {
		return "", err
	}
	for {
		entry, err := m.ledger.AwaitTurn(ctx, m.String())
		if err != nil {
			return "", err
		}
		previous, entry.Number, entry.Writer = entry.Writer, entry.Number+1, m.lease.Session
		entry.FormatVersion, entry.Catalog, entry.TimeZone = mart.FormatVersion, m.Catalog, cmp.Or(entry.TimeZone, m.TimeZone())
		if err := m.ledger.Append(ctx, entry); !errors.Is(err, ledger.ErrOvertaken) {
			m.entry = entry
			return previous, errors.Join(err, mart.CheckTimeZone(m.String(), entry.TimeZone, m.TimeZone()))
		}
	}
}

// model gives DuckDB an empty table for each of the mart's.
func (m *Mart) model(ctx context.Context) error {
	batch, err := m.local.Begin(ctx)
	if err != nil {
		return err
	}
	defer batch.Discard()
	for _, t := range m.entry.Tables {
		if _, err := batch.Create(ctx, t.Name, mart.NoRows(t.Columns)); err != nil {
			return err
		}
	}
	return batch.Commit(ctx, nil, mart.Record{Idle: true})
}

func (m *Mart) latest() ledger.Entry {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.entry
}

// Name implements mart.Reader.
func (m *Mart) Name(table mart.Table) string { return m.local.Name(table) }

// Describe implements mart.Reader.
func (m *Mart) Describe(ctx context.Context, query string) (schema.Columns, error) {
	return m.local.Describe(ctx, query)
}

// TimeZone implements mart.Mart.
func (m *Mart) TimeZone() string { return m.local.TimeZone() }

// States implements mart.Mart.
func (m *Mart) States(context.Context) (map[string]mart.State, error) { return statesOf(m.latest()) }

// Close implements mart.Mart. It reports what could not be finished after a commit.
func (m *Mart) Close() error {
	for _, s := range maps.Collect(m.stages.Range) {
		s.(*stage).Drop()
	}
	if m.lease.Writer && m.entry.Writer == m.lease.Session && m.unsettled == nil && len(m.entry.Retired) > 0 {
		m.unsettled = m.settle(context.Background())
	}
	_ = m.dropping.Wait()
	errs := []error{m.unsettled, os.RemoveAll(spoolOf(m.lease.Session))}
	if m.endLease != nil {
		errs = append(errs, m.endLease(!m.untidy.Load() && !m.unsure.Load()))
	}
	if m.client != nil {
		m.client.Close()
	}
	if m.local != nil {
		errs = append(errs, m.local.Close())
	}
	return errors.Join(errs...)
}
