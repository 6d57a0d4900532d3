package duck

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// stage is a committed table, because parallel writers need a connection each
// and no connection sees another's uncommitted table.
type stage struct {
	mart    *Mart
	name    string
	columns schema.Columns
	onDisk  bool
	byGroup bool // a stream commits each row group that it fills
}

// Stage implements mart.Mart.
func (m *Mart) Stage(ctx context.Context, columns schema.Columns, lasting bool) (mart.Stage, error) {
	s := &stage{mart: m, name: fmt.Sprint(stagePrefix, m.serial.Add(1)), columns: columns}
	if s.onDisk = lasting && !m.readOnly; !s.onDisk {
		s.name = "memory." + s.name
	} else if err := m.noteStaging(ctx); err != nil {
		return nil, err
	}
	definitions := sqltext.List(columns, func(c schema.Column) string { return sqltext.Name(c.Name) + " " + c.Type.String() })
	return s, m.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", s.name, definitions))
}

// noteStaging records that the next start must look for lasting stages.
func (m *Mart) noteStaging(ctx context.Context) (err error) {
	m.numbering.Lock()
	defer m.numbering.Unlock()
	if !m.staging {
		err = m.exec(ctx, "UPDATE _tidemark.mart SET staging = TRUE")
		m.staging = err == nil
	}
	return err
}

func (s *stage) Name() string { return s.name }

// Drop cannot fail for good: the next start drops a stage that is left.
func (s *stage) Drop() { _ = s.mart.exec(context.Background(), "DROP TABLE IF EXISTS "+s.name) }
