package trigger

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

const (
	// receiptID is the row whose Op holds a text that changes whenever changes are removed.
	// A restored source, an older mart or a second reader shows as an unknown receipt.
	receiptID = -1

	idsPerDelete = 500
)

// Mark is where capture goes on from.
type Mark struct {
	Changes string `json:"changes"`
	Stamp   string `json:"stamp"`             // changes with whatever may have interrupted capture
	Storage string `json:"storage,omitempty"` // changes when rows go or come with no trigger, as by TRUNCATE
	Receipt string `json:"receipt"`
	Seen    seen   `json:"seen,omitzero"`
}

// seen is changes that a snapshot saw. Those in its holes may yet commit.
type seen struct {
	Runs  [][2]int64 `json:"runs"` // of ids, rising
	Count int64      `json:"count"`
	Salts int64      `json:"salts"`
}

func (s *seen) add(id, salt int64) {
	if last := len(s.Runs) - 1; last >= 0 && s.Runs[last][1] == id-1 {
		s.Runs[last][1] = id
	} else {
		s.Runs = append(s.Runs, [2]int64{id, id})
	}
	s.Count, s.Salts = s.Count+1, s.Salts+salt
}

func (s seen) has(id int64) bool {
	at, _ := slices.BinarySearchFunc(s.Runs, id, func(run [2]int64, id int64) int { return cmp.Compare(run[1], id) })
	return at < len(s.Runs) && s.Runs[at][0] <= id
}

// next is the receipt once what the mark saw is removed.
func (m Mark) next() string { return source.Digest(fmt.Sprint(m.Receipt, m.Seen)) }

// backlog is a change table as a snapshot finds it, set against an earlier mark.
type backlog struct {
	receipt    string
	all        seen
	loaded     seen       // what the mark saw, if that is still there
	due        [256]int64 // the others, by Op
	continuous bool       // nothing has been removed that the mark did not see, and nothing has come back
}

func (b *backlog) changes() int64 { return b.all.Count - b.loaded.Count - b.due[Before] }

func readReceipt(ctx context.Context, s sqlread.Session, changes string) (string, error) {
	row, err := sqlread.First(ctx, s, fmt.Sprintf("SELECT (SELECT %s FROM %s WHERE %s = %d)", Op, changes, ID, receiptID))
	if err != nil {
		return "", err
	}
	return row[0], nil
}

func readBacklog(ctx context.Context, s sqlread.Session, changes string, since Mark) (*backlog, error) {
	b := &backlog{}
	err := s.Query(ctx, fmt.Sprintf("SELECT %s, %s, %s FROM %s ORDER BY 1", ID, Op, Salt, changes), func(row []driver.Value) error {
		id, op, salt := number(row[0]), sqlread.Text(nil, row[1]), number(row[2])
		if id == receiptID {
			b.receipt = string(op)
			return nil
		}
		if b.all.add(id, salt); b.receipt == since.Receipt && since.Seen.has(id) {
			b.loaded.add(id, salt)
		} else {
			b.due[op[0]]++
		}
		return nil
	})
	b.continuous = b.receipt == since.next() || b.receipt == since.Receipt && b.loaded.Count == since.Seen.Count && b.loaded.Salts == since.Seen.Salts
	return b, err
}

func number(value driver.Value) int64 {
	n, ok := value.(int64)
	if !ok {
		n = sqlread.Integer(string(sqlread.Text(nil, value)))
	}
	return n
}

// State tells what is wrong with a set, or else how many of its changes a mark has not seen.
func (g *Set) State(ctx context.Context, s sqlread.Session, since Mark) (source.CaptureState, error) {
	state := source.CaptureState{Method: project.ByTrigger}
	if fault := g.Fault(); fault != "" {
		state.Problems = []string{"capture does not work, because " + fault}
		return state, nil
	}
	b, err := readBacklog(ctx, s, g.Changes, since)
	state.LagChanges = b.changes()
	return state, err
}

// Consume removes what a committed mark saw, unless that is done or the source has since been
// restored. Begin starts a transaction, which an error leaves open. Deleting spells the removal of some ids.
func Consume(ctx context.Context, s Session, m Mark, begin string, deleting func(changes string, ids []string) string) error {
	if m.Seen.Count == 0 {
		return nil
	}
	if receipt, err := readReceipt(ctx, s, m.Changes); err != nil || receipt != m.Receipt {
		return err
	}
	if err := s.Exec(ctx, begin); err != nil {
		return err
	}
	b, err := readBacklog(ctx, s, m.Changes, m)
	if err != nil || !b.continuous || b.receipt != m.Receipt {
		return cmp.Or(err, s.Exec(ctx, "ROLLBACK"))
	}
	// If another reader has just come first, the receipt becomes one that neither knows.
	err = s.Exec(ctx, fmt.Sprintf("UPDATE %s SET %s = CASE %[2]s WHEN %s THEN '%s' ELSE '!%[4]s' END WHERE %s = %d",
		m.Changes, Op, sqltext.String(m.Receipt), m.next(), ID, receiptID))
	var ids []string
	flush := func() {
		if err == nil && len(ids) > 0 {
			err = s.Exec(ctx, deleting(m.Changes, ids))
		}
		ids = ids[:0]
	}
	for _, run := range m.Seen.Runs {
		for id := run[0]; id <= run[1] && err == nil; id++ {
			if ids = append(ids, strconv.FormatInt(id, 10)); len(ids) == idsPerDelete {
				flush()
			}
		}
	}
	if flush(); err != nil {
		return err
	}
	return s.Exec(ctx, "COMMIT")
}
