package manifest

import (
	"bytes"
	"errors"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// These are the required fields of format version 2, with the ids that the
// specification gives them, and the bounds. Readers find fields by id.

const entrySchema = `{"type": "record", "name": "manifest_entry", "fields": [
	{"field-id": 0, "name": "status", "type": "int"},
	{"field-id": 1, "name": "snapshot_id", "type": ["null", "long"], "default": null},
	{"field-id": 3, "name": "sequence_number", "type": ["null", "long"], "default": null},
	{"field-id": 4, "name": "file_sequence_number", "type": ["null", "long"], "default": null},
	{"field-id": 2, "name": "data_file", "type": {"type": "record", "name": "r2", "fields": [
		{"field-id": 134, "name": "content", "type": "int"},
		{"field-id": 100, "name": "file_path", "type": "string"},
		{"field-id": 101, "name": "file_format", "type": "string"},
		{"field-id": 102, "name": "partition", "type": {"type": "record", "name": "r102", "fields": []}},
		{"field-id": 103, "name": "record_count", "type": "long"},
		{"field-id": 104, "name": "file_size_in_bytes", "type": "long"},
		{"field-id": 125, "name": "lower_bounds", "default": null, "type": ["null", {"type": "array", "logicalType": "map", "items": {"type": "record", "name": "k126_v127",
			"fields": [{"field-id": 126, "name": "key", "type": "int"}, {"field-id": 127, "name": "value", "type": "bytes"}]}}]},
		{"field-id": 128, "name": "upper_bounds", "default": null, "type": ["null", {"type": "array", "logicalType": "map", "items": {"type": "record", "name": "k129_v130",
			"fields": [{"field-id": 129, "name": "key", "type": "int"}, {"field-id": 130, "name": "value", "type": "bytes"}]}}]}]}}]}`

// entry leaves its snapshot and sequence numbers to be inherited from the list.
type entry struct {
	Status       int32    `avro:"status"`
	Snapshot     *int64   `avro:"snapshot_id"`
	Sequence     *int64   `avro:"sequence_number"`
	FileSequence *int64   `avro:"file_sequence_number"`
	File         dataFile `avro:"data_file"`
}

const statusAdded = 1

type dataFile struct {
	Content   int32    `avro:"content"` // 0 is rows, rather than deletes
	Path      string   `avro:"file_path"`
	Format    string   `avro:"file_format"`
	Partition struct{} `avro:"partition"`
	Rows      int64    `avro:"record_count"`
	Bytes     int64    `avro:"file_size_in_bytes"`
	Lower     *[]Bound `avro:"lower_bounds"`
	Upper     *[]Bound `avro:"upper_bounds"`
}

// Bound is a field's least or greatest value, in Iceberg's encoding.
type Bound struct {
	Field int32  `avro:"key"`
	Value []byte `avro:"value"`
}

const listSchema = `{"type": "record", "name": "manifest_file", "fields": [
	{"field-id": 500, "name": "manifest_path", "type": "string"},
	{"field-id": 501, "name": "manifest_length", "type": "long"},
	{"field-id": 502, "name": "partition_spec_id", "type": "int"},
	{"field-id": 517, "name": "content", "type": "int"},
	{"field-id": 515, "name": "sequence_number", "type": "long"},
	{"field-id": 516, "name": "min_sequence_number", "type": "long"},
	{"field-id": 503, "name": "added_snapshot_id", "type": "long"},
	{"field-id": 504, "name": "added_files_count", "type": "int"},
	{"field-id": 505, "name": "existing_files_count", "type": "int"},
	{"field-id": 506, "name": "deleted_files_count", "type": "int"},
	{"field-id": 512, "name": "added_rows_count", "type": "long"},
	{"field-id": 513, "name": "existing_rows_count", "type": "long"},
	{"field-id": 514, "name": "deleted_rows_count", "type": "long"}]}`

type listed struct {
	Path          string `avro:"manifest_path"`
	Bytes         int64  `avro:"manifest_length"`
	Spec          int32  `avro:"partition_spec_id"`
	Content       int32  `avro:"content"`
	Sequence      int64  `avro:"sequence_number"`
	FirstSequence int64  `avro:"min_sequence_number"`
	Snapshot      int64  `avro:"added_snapshot_id"`
	AddedFiles    int32  `avro:"added_files_count"`
	ExistingFiles int32  `avro:"existing_files_count"`
	DeletedFiles  int32  `avro:"deleted_files_count"`
	AddedRows     int64  `avro:"added_rows_count"`
	ExistingRows  int64  `avro:"existing_rows_count"`
	DeletedRows   int64  `avro:"deleted_rows_count"`
}

// encode returns an Avro file.
func encode[T any](schema string, header map[string]string, records []T) ([]byte, error) {
	metadata := map[string][]byte{"format-version": []byte("2")}
	for key, value := range header {
		metadata[key] = []byte(value)
	}
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, avro.MustParse(schema), ocf.WithMetadata(metadata))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(records) && err == nil; i++ {
		err = w.Encode(&records[i])
	}
	err = errors.Join(err, w.Close())
	return file.Bytes(), err
}
