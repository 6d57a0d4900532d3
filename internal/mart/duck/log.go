package duck

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// StartRecord implements mart.Log.
func (m *Mart) StartRecord(ctx context.Context, record *mart.Record) error {
	m.numbering.Lock()
	defer m.numbering.Unlock()
	statements := ""
	if m.lastBatch == m.lastBatchAtOpen { // holding the file shows that earlier batches have ended
		statements = fmt.Sprintf("UPDATE _tidemark.batches SET status = '%s' WHERE status = '%s';", mart.Interrupted, mart.Running)
	}
	record.Batch, record.Status = m.lastBatch+1, mart.Running
	err := m.exec(ctx, fmt.Sprintf(`BEGIN; %s UPDATE _tidemark.mart SET last_batch = %d;
		INSERT INTO _tidemark.batches VALUES (%[2]d, %s, %s, '%s', %s, NULL); COMMIT`,
		statements, record.Batch, sqltext.String(record.Command), sqltext.String(record.User), record.Status, sqltext.Moment(record.StartedAt)))
	if err == nil {
		m.lastBatch++
	}
	return err
}

func saveRecord(ctx context.Context, conn *duckdb.Conn, r mart.Record) error {
	if r.Idle {
		_, err := conn.Exec(ctx, fmt.Sprint("DELETE FROM _tidemark.batches WHERE batch = ", r.Batch))
		return err
	}
	if err := saveLoads(ctx, conn, r); err != nil {
		return err
	}
	_, err := conn.Exec(ctx, fmt.Sprintf("UPDATE _tidemark.batches SET status = '%s', finished_at = %s WHERE batch = %d",
		r.Status, sqltext.Moment(r.FinishedAt), r.Batch))
	return err
}

func saveLoads(ctx context.Context, conn *duckdb.Conn, records ...mart.Record) error {
	var loads, steps [][]cell
	for _, r := range records {
		earlier := len(steps)
		for i, l := range r.Objects {
			loads = append(loads, []cell{
				integer(r.Batch), integer(i + 1), text(l.Name), text(l.Kind), text(string(l.Status)), text(l.Method), text(l.Reason),
				text(l.LoadedUntil), integer(l.RowsRead), integer(l.Inserted), integer(l.Updated), integer(l.Deleted),
				double(l.Seconds), text(l.Error), texts(l.Notes),
			})
			for _, s := range l.Steps {
				steps = append(steps, []cell{
					integer(r.Batch), integer(len(steps) - earlier + 1), text(l.Name), text(s.Label), integer(s.Rows), double(s.Seconds), text(r.User), moment(s.At),
				})
			}
		}
	}
	if err := insertRows(ctx, conn, "_tidemark.loads", loads); err != nil {
		return err
	}
	return insertRows(ctx, conn, "_tidemark.steps", steps)
}

// recordsQuery gives each chosen batch as the JSON of a mart.Record.
const recordsQuery = `
WITH chosen AS (SELECT * FROM _tidemark.batches WHERE %[1]s ORDER BY batch DESC %[3]s),
steps AS (
	SELECT batch, object, list({label: label, "rows": "rows", seconds: seconds,
		"at": strftime(timezone('UTC', started_at), '%[5]s')} ORDER BY line) AS steps
	FROM _tidemark.steps SEMI JOIN chosen USING (batch) GROUP BY ALL),
loads AS (
	SELECT batch, list({name: object, kind: kind, status: status, method: method, reason: reason, loaded_until: loaded_until,
		rows_read: rows_read, inserted: inserted, updated: updated, deleted: deleted, seconds: seconds, error: error,
		notes: notes, steps: steps} ORDER BY line) AS objects
	FROM _tidemark.loads SEMI JOIN chosen USING (batch) LEFT JOIN steps USING (batch, object) WHERE %[2]s GROUP BY ALL)
SELECT CAST(to_json({batch: batch, command: command, "user": "user",
	status: CASE WHEN status = 'running' AND batch <= %[4]d THEN 'interrupted' ELSE status END,
	started_at: strftime(timezone('UTC', started_at), '%[5]s'), finished_at: strftime(timezone('UTC', finished_at), '%[5]s'),
	objects: coalesce(objects, [])}) AS VARCHAR)
FROM chosen LEFT JOIN loads USING (batch) ORDER BY batch DESC`

// Records implements mart.Log.
func (m *Mart) Records(ctx context.Context, filter mart.RecordFilter) ([]mart.Record, error) {
	batches, loads, limit := "TRUE", "TRUE", ""
	if filter.Batch != 0 {
		batches += fmt.Sprint(" AND batch = ", filter.Batch)
	}
	if filter.Failed {
		batches += " AND status <> 'success'"
		loads += " AND status <> 'success'"
	}
	if filter.Object != "" {
		loads += " AND object = " + sqltext.String(filter.Object)
		batches += " AND batch IN (SELECT batch FROM _tidemark.loads WHERE " + loads + ")"
	}
	if filter.Limit > 0 {
		limit = fmt.Sprint("LIMIT ", filter.Limit)
	}
	rows, err := mart.Texts(ctx, m, fmt.Sprintf(recordsQuery, batches, loads, limit, m.lastBatchAtOpen, "%Y-%m-%dT%H:%M:%S.%fZ"))
	if err != nil {
		return nil, err
	}
	records := make([]mart.Record, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row[0]), &records[i]); err != nil {
			return nil, fmt.Errorf("read the log: %w", err)
		}
	}
	return records, nil
}

// ClearRecords implements mart.Log.
func (m *Mart) ClearRecords(ctx context.Context, batch int64, before time.Time) (cleared int64, err error) {
	m.numbering.Lock()
	defer m.numbering.Unlock()
	if !m.oldestRecord.Before(before) {
		return 0, nil
	}
	chosen := fmt.Sprintf("started_at < %s AND (status <> '%s' OR batch <= %d) AND %d IN (0, batch)", sqltext.Moment(before), mart.Running, m.lastBatchAtOpen, batch)
	err = m.use(ctx, func(conn *duckdb.Conn) error {
		cleared, err = conn.Exec(ctx, fmt.Sprintf("BEGIN; DELETE FROM _tidemark.steps WHERE %s; DELETE FROM _tidemark.loads WHERE %[1]s; DELETE FROM _tidemark.batches WHERE %s",
			"batch IN (SELECT batch FROM _tidemark.batches WHERE "+chosen+")", chosen))
		if err == nil {
			_, err = conn.Exec(ctx, "COMMIT")
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	oldest, err := mart.Counts(ctx, m, "_tidemark.batches", "epoch_us(coalesce(min(started_at), now()))")
	m.oldestRecord = time.UnixMicro(oldest[0])
	return cleared, err
}

// Show puts another mart's states and records in this one's bookkeeping, for SQL to read. Idle records are taken out.
func (m *Mart) Show(ctx context.Context, states []mart.State, records []mart.Record) error {
	return m.use(ctx, func(conn *duckdb.Conn) error {
		shown := "batch IN (" + sqltext.List(append(slices.Clip(records), mart.Record{}), func(r mart.Record) string { return fmt.Sprint(r.Batch) }) + ")"
		_, err := conn.Exec(ctx, fmt.Sprintf("BEGIN; DELETE FROM _tidemark.objects; DELETE FROM _tidemark.steps WHERE %s; DELETE FROM _tidemark.loads WHERE %[1]s; DELETE FROM _tidemark.batches WHERE %[1]s", shown))
		records = slices.DeleteFunc(slices.Clone(records), func(r mart.Record) bool { return r.Idle })
		var batches [][]cell
		for _, r := range records {
			batches = append(batches, []cell{integer(r.Batch), text(r.Command), text(r.User), text(string(r.Status)), moment(r.StartedAt), moment(r.FinishedAt)})
		}
		if err == nil {
			err = errors.Join(saveStates(ctx, conn, states), insertRows(ctx, conn, "_tidemark.batches", batches), saveLoads(ctx, conn, records...))
		}
		if err == nil {
			_, err = conn.Exec(ctx, "COMMIT")
		}
		return err
	})
}
