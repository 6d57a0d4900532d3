package duck

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

// formatVersion numbers the layout of the bookkeeping schema and of the
// states in it. Raise it, with a migration, for any change but an addition.
const formatVersion = 1

const bookkeeping = `
CREATE SCHEMA _tidemark;
CREATE TABLE _tidemark.mart (format_version INTEGER, time_zone VARCHAR, last_batch BIGINT);
CREATE TABLE _tidemark.objects (name VARCHAR, state VARCHAR);
CREATE TABLE _tidemark.batches (batch BIGINT, command VARCHAR, "user" VARCHAR, status VARCHAR,
	started_at TIMESTAMPTZ, finished_at TIMESTAMPTZ);
CREATE TABLE _tidemark.loads (batch BIGINT, line BIGINT, object VARCHAR, kind VARCHAR, status VARCHAR,
	method VARCHAR, reason VARCHAR, loaded_until VARCHAR, rows_read BIGINT, inserted BIGINT, updated BIGINT,
	deleted BIGINT, seconds DOUBLE, error VARCHAR, notes VARCHAR[]);
CREATE TABLE _tidemark.steps (batch BIGINT, line BIGINT, object VARCHAR, label VARCHAR, "rows" BIGINT,
	seconds DOUBLE, "user" VARCHAR, started_at TIMESTAMPTZ);`

// prepare makes a new mart's bookkeeping, checks an old one's, and clears what a killed run left.
func (m *Mart) prepare(ctx context.Context, timeZone string) error {
	own, err := mart.Texts(ctx, m, fmt.Sprintf(`SELECT table_name FROM duckdb_tables() WHERE database_name = 'mart'
		AND (schema_name = '_tidemark' AND table_name = 'mart' OR schema_name = 'main' AND starts_with(table_name, '%s'))`, stagePrefix))
	if err != nil {
		return err
	}
	if len(own) == 0 {
		m.timeZone = cmp.Or(timeZone, "UTC")
		if err := m.setTimeZone(ctx); err != nil {
			return err
		}
		return m.createBookkeeping(ctx)
	}
	if err := m.checkFormat(ctx, timeZone); err != nil {
		return err
	}
	for _, table := range own {
		if !m.readOnly && strings.HasPrefix(table[0], stagePrefix) {
			if err := m.exec(ctx, "DROP TABLE "+sqltext.Name(table[0])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Mart) createBookkeeping(ctx context.Context) error {
	if m.readOnly { // a file that holds no mart yet reads as an empty one
		if err := m.exec(ctx, "USE memory; DETACH mart; ATTACH ':memory:' AS mart; USE mart"); err != nil {
			return err
		}
	}
	return m.exec(ctx, fmt.Sprintf("BEGIN; %s INSERT INTO _tidemark.mart VALUES (%d, %s, 0); COMMIT",
		bookkeeping, formatVersion, sqltext.String(m.timeZone)))
}

func (m *Mart) checkFormat(ctx context.Context, timeZone string) error {
	rows, err := mart.Texts(ctx, m, "SELECT CAST(format_version AS VARCHAR), time_zone, CAST(last_batch AS VARCHAR) FROM _tidemark.mart")
	if err != nil {
		return err
	}
	if len(rows) != 1 {
		return fmt.Errorf("the table _tidemark.mart in %s has been changed by hand; restore the mart from a backup", m.path)
	}
	if version, _ := strconv.Atoi(rows[0][0]); version > formatVersion {
		return fmt.Errorf("the mart %s has format version %d, and this Tidemark knows only up to %d; upgrade Tidemark", m.path, version, formatVersion)
	}
	m.timeZone = rows[0][1]
	m.lastBatch, _ = strconv.ParseInt(rows[0][2], 10, 64)
	m.lastBatchAtOpen = m.lastBatch
	if timeZone != "" && timeZone != m.timeZone {
		return fmt.Errorf("the mart %s was built in the time zone %s, on which its dates depend; set `time_zone: %[2]s`, or name a new `mart` for %s",
			m.path, m.timeZone, timeZone)
	}
	return m.setTimeZone(ctx)
}

func (m *Mart) setTimeZone(ctx context.Context) error {
	// The calendar would otherwise follow the host's locale.
	return m.exec(ctx, "SET GLOBAL Calendar = 'gregorian'; SET GLOBAL TimeZone = "+sqltext.String(m.timeZone))
}
