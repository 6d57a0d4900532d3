// Package ledger keeps a mart's bookkeeping in its storage. Iceberg commits one
// table at a time, so a mart is what its latest entry says: each table at one
// snapshot, and the states that go with them. Entries are numbered files, each
// made only if its number is free, which commits a batch and shuts out a second writer in one step.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/storage"
	"tidemark/internal/schema"
)

// Entry is a mart as one commit left it. It is stored as JSON, so a field may be added but not renamed.
type Entry struct {
	FormatVersion int    `json:"format_version"`
	Number        int64  `json:"number"` // 0 for a mart that does not exist yet
	Writer        string `json:"writer"` // the session that made it
	Catalog       string `json:"catalog"`
	TimeZone      string `json:"time_zone"`
	// Tables and States go by their names in lower case.
	Tables map[string]Table      `json:"tables"`
	States map[string]mart.State `json:"states"`
	// Retired tables are no part of the mart any more, and have yet to be dropped.
	Retired []Table `json:"retired,omitempty"`
	// Record is that of the batch, which the log may lack.
	Record    *mart.Record `json:"record,omitempty"`
	LastBatch int64        `json:"last_batch"`
}

// Table is one Iceberg table.
type Table struct {
	// ID names its folder and, while it is hidden, the table.
	ID       string         `json:"id"`
	Name     mart.Table     `json:"name"`
	Snapshot int64          `json:"snapshot"`
	Columns  schema.Columns `json:"columns"`
	Rows     int64          `json:"rows"`
	Layout   schema.Layout  `json:"layout,omitzero"`
	// Public is the name that it was last known to have in the users' schema, or "".
	Public string `json:"public,omitempty"`
	// Writes counts those since it was last compacted.
	Writes int `json:"writes,omitempty"`
}

// Clone returns a copy that may be changed.
func (e Entry) Clone() Entry {
	e.Tables, e.States, e.Retired = maps.Clone(e.Tables), maps.Clone(e.States), slices.Clone(e.Retired)
	return e
}

// Holds reports whether a table is in the mart, or is retired from it.
func (e Entry) Holds(id string) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clip(e.Retired), maps.Values(e.Tables)), func(t Table) bool { return t.ID == id })
}

// Ledger is the bookkeeping in one storage.
type Ledger struct{ storage.Storage }

const entries = "ledger"

func entryKey(number int64) string { return fmt.Sprintf("%s/%012d.json", entries, number) }

func (l Ledger) numbers(ctx context.Context) (numbers []int64, err error) {
	names, err := l.List(ctx, entries)
	for _, name := range names {
		if number, err := strconv.ParseInt(strings.TrimSuffix(name, ".json"), 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

// Latest returns the mart as it stands.
func (l Ledger) Latest(ctx context.Context) (Entry, error) {
	entry := Entry{Tables: map[string]Table{}, States: map[string]mart.State{}}
	for missing := int64(0); ; {
		numbers, err := l.numbers(ctx)
		if err != nil || len(numbers) == 0 {
			return entry, err
		}
		last := slices.Max(numbers)
		content, err := l.Get(ctx, entryKey(last))
		if errors.Is(err, fs.ErrNotExist) && last != missing { // a writer has since gone further
			missing = last
			continue
		}
		if err != nil {
			return entry, err
		}
		err = json.Unmarshal(content, &entry)
		if newer := mart.CheckFormat(l.URL(""), entry.FormatVersion); newer != nil {
			return entry, newer
		}
		if err != nil {
			return entry, fmt.Errorf("%s is damaged (%w); restore it from a backup", l.URL(entryKey(last)), err)
		}
		return entry, nil
	}
}

// ErrOvertaken reports that another writer has made an entry.
var ErrOvertaken = errors.New("another Tidemark has taken the mart over, as this one was silent for too long; run this again, or restart `serve`")

// kept is how many entries stay, for readers that have just listed them.
const kept = 3

// Append makes an entry, numbered one above the latest. After an error it may or may not have been made.
func (l Ledger) Append(ctx context.Context, entry Entry) error {
	content, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := l.Create(ctx, entryKey(entry.Number), content); err != nil {
		// A request that was repeated finds its own first try.
		if found, _ := l.Get(ctx, entryKey(entry.Number)); errors.Is(err, fs.ErrExist) && !bytes.Equal(found, content) {
			return ErrOvertaken
		} else if !bytes.Equal(found, content) {
			return err
		}
	}
	numbers, err := l.numbers(ctx)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if number > entry.Number { // the number may have been free only because its entry was old
			return ErrOvertaken
		}
		if number <= entry.Number-kept {
			_ = l.Remove(ctx, entryKey(number)) // the next entry tries again
		}
	}
	return nil
}

// CheckExclusive makes sure that the storage refuses to create a file twice, which some S3 servers do not.
func (l Ledger) CheckExclusive(ctx context.Context, session string) error {
	key := entries + "/" + session + ".probe"
	if err := l.Create(ctx, key, []byte("first")); err != nil {
		return err
	}
	second := l.Create(ctx, key, []byte("second"))
	if second == nil {
		second = fmt.Errorf("the storage at %s ignores If-None-Match, without which two writers could commit at once; upgrade it, or use a shared folder", l.URL(""))
	} else if errors.Is(second, fs.ErrExist) {
		second = nil
	}
	return errors.Join(second, l.Remove(ctx, key))
}
