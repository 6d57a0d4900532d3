package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/mart"
	"tidemark/internal/publish"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" // the signature, no flags, no extension
	copyTrailer = "\xff\xff"
	copyBuffer  = 1 << 20
)

// copy sends a relation's rows by binary COPY.
func (w *writer) copy(ctx context.Context, table string, fields []publish.Field, rows, options string) error {
	reader, writer := io.Pipe()
	encoded := make(chan error, 1)
	go func() {
		err := w.encode(ctx, fields, rows, bufio.NewWriterSize(writer, copyBuffer))
		writer.CloseWithError(err)
		encoded <- err
	}()
	columns := sqltext.List(fields, func(f publish.Field) string { return sqltext.Name(f.Name) })
	_, err := w.CopyFrom(ctx, reader, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary%s)", table, columns, options))
	reader.Close()
	if failure := <-encoded; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return failure
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "22") {
		return w.refusedValue(ctx, refusal, rows)
	}
	return w.explained(ctx, err)
}

func (w *writer) encode(ctx context.Context, fields []publish.Field, rows string, out *bufio.Writer) error {
	encoders := make([]encoder, len(fields))
	for i, f := range fields {
		encoders[i] = encoderOf(f.Type)
	}
	buffer := []byte(copyHeader)
	err := w.from.Scan(ctx, publish.Select(fields, rows), func(b *schema.Batch) error {
		for row := range b.Rows {
			buffer = order.AppendUint16(buffer, uint16(len(fields)))
			for i, encode := range encoders {
				buffer = encode.cell(buffer, &b.Vectors[i], row)
			}
		}
		_, err := out.Write(buffer)
		buffer = buffer[:0]
		return err
	})
	if err != nil {
		return err
	}
	_, _ = out.Write(append(buffer, copyTrailer...)) // Flush repeats its error
	return out.Flush()
}

var copyPlace = regexp.MustCompile(`(?s), line (\d+), column (.*)$`)

// refusedValue names the row at which the server stopped. The server alone knows
// all that it refuses: its encoding, its range of dates, its idea of JSON.
func (w *writer) refusedValue(ctx context.Context, refusal *pgconn.PgError, rows string) error {
	place := refusal.Where
	if parts := copyPlace.FindStringSubmatch(place); parts != nil && slices.Contains(w.Columns.Names(), parts[2]) {
		line, _ := strconv.Atoi(parts[1])
		if row, err := mart.Text(ctx, w.from, fmt.Sprintf("SELECT %s FROM (FROM %s AS t LIMIT 1 OFFSET %d) AS t", w.DescribedRow(), rows, line-1)); err == nil {
			place = fmt.Sprintf("the column %q of the row (%s)", parts[2], row)
		}
	}
	return fmt.Errorf("PostgreSQL cannot hold %s: %s; %s", place, refusal.Message, publish.Remedy)
}
