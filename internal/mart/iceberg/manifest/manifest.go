// Package manifest describes Parquet files as an Iceberg table, so that the
// cluster can take them as they are, with no second write. It does without
// iceberg-go, whose initialization would add milliseconds to every command.
package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"tidemark/internal/mart/iceberg/storage"
)

// File is a Parquet file of a table.
type File struct {
	Key          string
	Rows, Bytes  int64
	Lower, Upper []Bound // of some of its columns
}

// Write describes a table in a folder as one snapshot of these files. It returns that snapshot, and the name of the metadata file.
func Write(ctx context.Context, to storage.Storage, folder string, schema Schema, files []File) (snapshot int64, name string, err error) {
	snapshot, unique := rand.Int64N(1<<62)+1, uuid.NewString()
	manifestKey, listKey := fmt.Sprintf("%s/metadata/%s-m0.avro", folder, unique), fmt.Sprintf("%s/metadata/snap-%d-1-%s.avro", folder, snapshot, unique)
	var entries []entry
	var rows, size int64
	for _, f := range files {
		entries = append(entries, entry{Status: statusAdded, File: dataFile{Path: to.URL(f.Key), Format: "PARQUET", Rows: f.Rows, Bytes: f.Bytes, Lower: &f.Lower, Upper: &f.Upper}})
		rows, size = rows+f.Rows, size+f.Bytes
	}
	var manifests []listed
	if len(entries) > 0 {
		manifest, err := encode(entrySchema, map[string]string{"schema": schema.String(), "schema-id": "0", "partition-spec": "[]", "partition-spec-id": "0", "content": "data"}, entries)
		if err = errors.Join(err, to.Put(ctx, manifestKey, manifest)); err != nil {
			return 0, "", err
		}
		manifests = []listed{{Path: to.URL(manifestKey), Bytes: int64(len(manifest)), Sequence: 1, FirstSequence: 1, Snapshot: snapshot, AddedFiles: int32(len(files)), AddedRows: rows}}
	}
	list, err := encode(listSchema, map[string]string{"snapshot-id": fmt.Sprint(snapshot), "sequence-number": "1"}, manifests)
	if err != nil {
		return 0, "", err
	}
	quoted := func(key string) []byte { text, _ := json.Marshal(to.URL(key)); return text } // a string always encodes
	metadata := fmt.Appendf(nil, metadataForm, unique, quoted(folder), time.Now().UnixMilli(), schema.LastID, schema,
		snapshot, quoted(listKey), len(files), rows, size)
	name = "00000-" + unique + ".metadata.json"
	return snapshot, name, errors.Join(to.Put(ctx, listKey, list), to.Put(ctx, folder+"/metadata/"+name, metadata))
}

// metadataForm has format version 2, whose row-level deletes MERGE needs.
const metadataForm = `{"format-version": 2, "table-uuid": "%s", "location": %s, "last-sequence-number": 1, "last-updated-ms": %d,
"last-column-id": %d, "current-schema-id": 0, "schemas": [%s],
"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}], "last-partition-id": 999,
"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}], "properties": {"write.format.default": "PARQUET"},
"current-snapshot-id": %d, "refs": {"main": {"snapshot-id": %[6]d, "type": "branch"}},
"snapshots": [{"sequence-number": 1, "snapshot-id": %[6]d, "timestamp-ms": %[3]d, "schema-id": 0, "manifest-list": %[7]s,
  "summary": {"operation": "append", "total-data-files": "%[8]d", "total-records": "%[9]d", "total-files-size": "%[10]d",
    "total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0"}}],
"snapshot-log": [{"timestamp-ms": %[3]d, "snapshot-id": %[6]d}], "metadata-log": []}
`
