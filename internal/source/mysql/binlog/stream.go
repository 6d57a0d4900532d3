// Package binlog reads a stretch of the binary log of MySQL or MariaDB.
package binlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// Position is a place between two events.
type Position struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

// After reports whether p comes later in the log. A file's number gains a digit after 999999.
func (p Position) After(q Position) bool {
	return cmp.Or(cmp.Compare(len(p.File), len(q.File)), cmp.Compare(p.File, q.File), cmp.Compare(p.Offset, q.Offset)) > 0
}

// Handler takes the events that can change rows.
type Handler interface {
	// Wants reports whether a table's rows are worth decoding.
	Wants(schema, table string) bool
	// Rows takes changed rows, and the position after them or after their transaction.
	Rows(rows *replication.RowsEvent, at Position) error
	Statement(s Statement)
	// Committed follows each InnoDB transaction that is not an XA one.
	Committed()
}

// Read hands over the events between two positions, and returns where it stopped:
// short of the second if the server has not yet synced that far. The connection is
// of no use afterwards. The library's syncer is not used, as it cannot stop at the log's end.
func Read(ctx context.Context, conn *client.Conn, mariaDB bool, from, to Position, h Handler) (Position, error) {
	if max(from.Offset, to.Offset) > math.MaxUint32 {
		return from, errors.New("one of its files is larger than the 4 GB that the protocol can address")
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Conn.Conn.Close() })()
	if err := dump(conn, from); err != nil {
		return from, err
	}
	r := newReader(mariaDB, h)
	defer r.close()
	// The first answer is always awaited, since it may be a refusal.
	for r.at = from; r.format == nil || to.After(r.at); {
		packet, err := conn.ReadPacket()
		switch {
		case err != nil:
			return r.at, err
		case packet[0] == mysql.ERR_HEADER:
			return r.at, conn.HandleErrorPacket(packet)
		case packet[0] == mysql.EOF_HEADER:
			return r.at, nil
		}
		if err := r.take(packet[1:]); err != nil {
			return r.at, err
		}
	}
	return r.at, nil
}

// dump asks as mysqlbinlog does, with the server id 0, which no replica has: a
// server drops the earlier of two readers that share any other.
func dump(conn *client.Conn, from Position) error {
	// With 'NONE', only the events before the first description of a file lack their checksums.
	_, err := conn.Execute("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4, net_write_timeout = 86400")
	if err != nil {
		return err
	}
	packet := []byte{0, 0, 0, 0, mysql.COM_BINLOG_DUMP} // after room for the header
	packet = binary.LittleEndian.AppendUint32(packet, uint32(from.Offset))
	packet = binary.LittleEndian.AppendUint16(packet, replication.BINLOG_DUMP_NON_BLOCK)
	packet = binary.LittleEndian.AppendUint32(packet, 0)
	conn.ResetSequence()
	return conn.WritePacket(append(packet, from.File...))
}

type reader struct {
	handler Handler
	parser  *replication.BinlogParser
	format  *replication.FormatDescriptionEvent
	inflate *zstd.Decoder
	at      Position
}

func newReader(mariaDB bool, h Handler) *reader {
	parser := replication.NewBinlogParser()
	if mariaDB {
		parser.SetFlavor(mysql.MariaDBFlavor)
	}
	parser.SetTimestampStringLocation(time.UTC)
	parser.SetIgnoreJSONDecodeError(true)
	parser.SetTableMapOptionalMetaDecodeFunc(func([]byte) error { return nil }) // so integers are always signed
	parser.SetRowsEventDecodeFunc(func(e *replication.RowsEvent, data []byte) error {
		at, err := e.DecodeHeader(data)
		if err != nil || !h.Wants(string(e.Table.Schema), string(e.Table.Table)) {
			return err
		}
		return e.DecodeData(at, data)
	})
	return &reader{handler: h, parser: parser}
}

func (r *reader) close() {
	if r.inflate != nil {
		r.inflate.Close()
	}
}

func (r *reader) take(event []byte) error {
	var header replication.EventHeader
	if err := header.Decode(event); err != nil {
		return err
	}
	if header.LogPos > 0 && header.EventType != replication.ROTATE_EVENT { // 0 is no position
		r.at.Offset = max(r.at.Offset, int64(header.LogPos))
	}
	switch header.EventType {
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return r.unpack(event[replication.EventHeaderSize : len(event)-r.checksumSize()])
	case replication.INCIDENT_EVENT:
		return errors.New("the server reports that it failed to log some changes")
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		r.handler.Statement(Statement{Kind: Write})
		return nil
	}
	parsed, err := r.parser.Parse(event)
	if failure, ok := errors.AsType[*replication.EventError](err); ok { // its own text has the event's bytes
		return errors.New("an event of the type " + failure.Header.EventType.String() + " could not be decoded")
	} else if err != nil {
		return err
	}
	switch e := parsed.Event.(type) {
	case *replication.FormatDescriptionEvent:
		r.format = e
	case *replication.RotateEvent:
		if r.format != nil {
			r.at = Position{string(e.NextLogName), int64(e.Position)}
		}
	case *replication.QueryEvent:
		r.handler.Statement(Classify(string(e.Schema), string(e.Query)))
	case *replication.XIDEvent:
		r.handler.Committed()
	case *replication.RowsEvent:
		if len(e.Rows) > 0 {
			return r.handler.Rows(e, r.at)
		}
	}
	return nil
}

func (r *reader) checksumSize() int {
	if r.format.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32 {
		return replication.BinlogChecksumLength
	}
	return 0
}

// unpack takes the events of a compressed transaction one by one; the library would inflate all at once.
func (r *reader) unpack(payload []byte) (err error) {
	for payload[0] != replication.OTW_PAYLOAD_HEADER_END_MARK { // each field is a type, a length and a value
		payload = payload[2+payload[1]:]
	}
	if r.inflate == nil {
		if r.inflate, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	if err := r.inflate.Reset(bytes.NewReader(payload[1:])); err != nil {
		return err
	}
	const sizeAt, positionAt = 9, 13 // in an event's header
	header := make([]byte, replication.EventHeaderSize)
	for {
		if _, err := io.ReadFull(r.inflate, header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// The parser expects room for the checksum that these events lack.
		size := int(binary.LittleEndian.Uint32(header[sizeAt:]))
		event := make([]byte, size+r.checksumSize())
		if _, err := io.ReadFull(r.inflate, event[copy(event, header):size]); err != nil {
			return err
		}
		binary.LittleEndian.PutUint32(event[sizeAt:], uint32(len(event)))
		binary.LittleEndian.PutUint32(event[positionAt:], 0)
		if err := r.take(event); err != nil {
			return err
		}
	}
}
