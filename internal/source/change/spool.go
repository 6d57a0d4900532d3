// Package change holds and nets the changes captured at any database, in
// bounded memory: what does not fit goes to temporary files.
package change

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// spoolMemory is how much a spool holds before it takes a file.
const spoolMemory = 1 << 20

// Spool is records that can be read again, in the order written. Its zero value is empty.
type Spool struct {
	tail   []byte
	file   *os.File
	stored int64
}

// Write adds a copy of a record.
func (s *Spool) Write(record []byte) error {
	s.tail = append(binary.AppendUvarint(s.tail, uint64(len(record))), record...)
	if len(s.tail) < spoolMemory {
		return nil
	}
	var err error
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tidemark-changes-"); err == nil {
			_ = os.Remove(s.file.Name()) // so that a killed process leaves nothing; Close tries again
		}
	}
	if err == nil {
		_, err = s.file.Write(s.tail)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the captured changes in a temporary file (%w); free some space, or set TMPDIR", err)
	}
	s.stored, s.tail = s.stored+int64(len(s.tail)), s.tail[:0]
	return nil
}

// Each visits the records. One is valid during its visit only.
func (s *Spool) Each(visit func(record []byte) error) error {
	for r := s.reader(); ; {
		if more, err := r.next(); !more {
			return err
		}
		if err := visit(r.record); err != nil {
			return err
		}
	}
}

// Close frees the spool's file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	*s = Spool{}
}

type spoolReader struct {
	from   *bufio.Reader
	record []byte
}

func (s *Spool) reader() *spoolReader {
	return &spoolReader{from: bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(s.file, 0, s.stored), bytes.NewReader(s.tail)), 32<<10)}
}

func (r *spoolReader) next() (more bool, err error) {
	size, err := binary.ReadUvarint(r.from)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err == nil {
		r.record = append(r.record[:0], make([]byte, size)...)
		_, err = io.ReadFull(r.from, r.record)
	}
	return err == nil, err
}
