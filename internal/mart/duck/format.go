package duck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/sqltext"
)

const bookkeeping = `
CREATE SCHEMA _tidemark;
CREATE TABLE _tidemark.mart (format_version INTEGER, time_zone VARCHAR, last_batch BIGINT, staging BOOLEAN);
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
	rows, err := mart.Texts(ctx, m, `SELECT CAST(format_version AS VARCHAR), time_zone, CAST(last_batch AS VARCHAR), CAST(staging AS VARCHAR),
		(SELECT CAST(epoch_us(min(started_at)) AS VARCHAR) FROM _tidemark.batches) FROM _tidemark.mart`)
	if refusal, ok := errors.AsType[*duckdb.Error](err); ok && refusal.Class == "Catalog" && strings.Contains(refusal.Message, `"_tidemark" does not exist`) {
		m.timeZone = cmp.Or(timeZone, "UTC")
		if err := m.setTimeZone(ctx); err != nil {
			return err
		}
		return m.createBookkeeping(ctx)
	}
	if err != nil || len(rows) != 1 {
		// A later format may differ in anything but where its number is.
		if versions, _ := mart.Texts(ctx, m, "SELECT CAST(format_version AS VARCHAR) FROM _tidemark.mart"); len(versions) == 1 && m.refuseLater(versions[0][0]) != nil {
			return m.refuseLater(versions[0][0])
		}
		return fmt.Errorf("the schema _tidemark in %s is not one that this Tidemark wrote; upgrade Tidemark, or restore the mart from a backup: %w", m.path, cmp.Or(err, errors.New("it has no format version")))
	}
	if err := m.checkFormat(ctx, rows[0], timeZone); err != nil || m.readOnly || rows[0][3] == "false" {
		return err
	}
	return m.dropStages(ctx)
}

// dropStages runs only where a run may have left some, as listing the catalog takes as long as a small refresh.
func (m *Mart) dropStages(ctx context.Context) error {
	stages, err := mart.Texts(ctx, m, fmt.Sprintf(
		"SELECT table_name FROM duckdb_tables() WHERE database_name = 'mart' AND schema_name = 'main' AND starts_with(table_name, '%s')", stagePrefix))
	for i := 0; i < len(stages) && err == nil; i++ {
		err = m.exec(ctx, "DROP TABLE "+sqltext.Name(stages[i][0]))
	}
	if err != nil {
		return err
	}
	return m.exec(ctx, "UPDATE _tidemark.mart SET staging = FALSE")
}

func (m *Mart) createBookkeeping(ctx context.Context) error {
	if m.readOnly { // a file that holds no mart yet reads as an empty one
		if err := m.exec(ctx, "USE memory; DETACH mart; ATTACH ':memory:' AS mart; USE mart"); err != nil {
			return err
		}
	} else {
		m.removeAsides()
	}
	return m.exec(ctx, fmt.Sprintf("BEGIN; %s INSERT INTO _tidemark.mart VALUES (%d, %s, 0, FALSE); COMMIT",
		bookkeeping, mart.FormatVersion, sqltext.String(m.timeZone)))
}

func (m *Mart) refuseLater(recorded string) error {
	version, _ := strconv.Atoi(recorded)
	return mart.CheckFormat(m.path, version)
}

func (m *Mart) checkFormat(ctx context.Context, recorded []string, timeZone string) error {
	if err := m.refuseLater(recorded[0]); err != nil {
		return err
	}
	m.timeZone = recorded[1]
	m.lastBatch, _ = strconv.ParseInt(recorded[2], 10, 64)
	oldest, _ := strconv.ParseInt(recorded[4], 10, 64)
	m.lastBatchAtOpen, m.oldestRecord = m.lastBatch, time.UnixMicro(oldest)
	if err := mart.CheckTimeZone(m.path, m.timeZone, timeZone); err != nil {
		return err
	}
	return m.setTimeZone(ctx)
}

func (m *Mart) setTimeZone(ctx context.Context) error { return m.exec(ctx, m.zoneSettings()) }

// zoneSettings include the calendar, which would otherwise follow the host's locale.
func (m *Mart) zoneSettings() string {
	return "SET GLOBAL Calendar = 'gregorian'; SET GLOBAL TimeZone = " + sqltext.String(m.timeZone)
}
