package duck

import (
	"context"
	"encoding/json"
	"fmt"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// States implements mart.Mart.
func (m *Mart) States(ctx context.Context) (map[string]mart.State, error) {
	return readStates(ctx, m, "")
}

// StatesNear implements mart.PartialStates.
func (m *Mart) StatesNear(ctx context.Context, name string) (map[string]mart.State, error) {
	return readStates(ctx, m, " WHERE contains(name, '/') OR lower(name) = lower("+sqltext.String(name)+")")
}

func readStates(ctx context.Context, r mart.Reader, where string) (map[string]mart.State, error) {
	rows, err := mart.Texts(ctx, r, "SELECT name, state FROM _tidemark.objects"+where)
	if err != nil {
		return nil, err
	}
	states := make(map[string]mart.State, len(rows))
	for _, row := range rows {
		var state mart.State
		if err := json.Unmarshal([]byte(row[1]), &state); err != nil {
			return nil, fmt.Errorf("the mart's record of %s is damaged (%w); restore the mart from a backup", row[0], err)
		}
		states[row[0]] = state
	}
	return states, nil
}

func saveStates(ctx context.Context, conn *duckdb.Conn, states []mart.State) error {
	if len(states) == 0 {
		return nil
	}
	var rows [][]cell
	for _, state := range states {
		encoded, err := json.Marshal(state)
		if err != nil {
			return err
		}
		if state.Kind != "" {
			rows = append(rows, []cell{text(state.Name), text(string(encoded))})
		}
	}
	names := sqltext.List(states, func(s mart.State) string { return "lower(" + sqltext.String(s.Name) + ")" })
	if _, err := conn.Exec(ctx, "DELETE FROM _tidemark.objects WHERE lower(name) IN ("+names+")"); err != nil {
		return err
	}
	return insertRows(ctx, conn, "_tidemark.objects", rows)
}
