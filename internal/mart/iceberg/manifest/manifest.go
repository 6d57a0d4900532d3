// Package manifest describes Parquet files as an Iceberg table, so that the
// cluster can take them as they are, with no second write.
package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"tidemark/internal/mart/iceberg/storage"
)

// formatVersion 2 has the row-level deletes that MERGE needs.
const formatVersion = 2

// File is a Parquet file of a table.
type File struct {
	Key         string
	Rows, Bytes int64
	// Lower and Upper bound some of its columns, by field id, in Iceberg's encoding.
	Lower, Upper map[int][]byte
}

// Write describes a table in a folder as one snapshot of these files. It returns that snapshot, and the name of the metadata file.
func Write(ctx context.Context, to storage.Storage, folder string, schema *iceberg.Schema, files []File) (snapshot int64, name string, err error) {
	snapshot, unique := rand.Int64N(1<<62)+1, uuid.NewString()
	manifestKey, listKey := fmt.Sprintf("%s/metadata/%s-m0.avro", folder, unique), fmt.Sprintf("%s/metadata/snap-%d-1-%s.avro", folder, snapshot, unique)
	var entries []iceberg.ManifestEntry
	var rows, size int64
	for _, f := range files {
		described, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, to.URL(f.Key), iceberg.ParquetFile, nil, nil, nil, f.Rows, f.Bytes)
		if err != nil {
			return 0, "", err
		}
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot, nil, nil, described.LowerBoundValues(f.Lower).UpperBoundValues(f.Upper).Build()))
		rows, size = rows+f.Rows, size+f.Bytes
	}
	var manifests []iceberg.ManifestFile
	var manifest, list bytes.Buffer
	if len(entries) > 0 {
		written, err := iceberg.WriteManifest(to.URL(manifestKey), &manifest, formatVersion, *iceberg.UnpartitionedSpec, schema, snapshot, entries)
		if err = errors.Join(err, to.Put(ctx, manifestKey, manifest.Bytes())); err != nil {
			return 0, "", err
		}
		manifests = append(manifests, written)
	}
	if err := iceberg.WriteManifestList(formatVersion, &list, snapshot, nil, new(int64(1)), 0, manifests); err != nil {
		return 0, "", err
	}
	fields, err := json.Marshal(schema)
	if err != nil {
		return 0, "", err
	}
	quoted := func(key string) []byte { text, _ := json.Marshal(to.URL(key)); return text } // a string always encodes
	metadata := fmt.Appendf(nil, metadataForm, formatVersion, unique, quoted(folder), time.Now().UnixMilli(), schema.HighestFieldID(), fields,
		snapshot, quoted(listKey), len(files), rows, size)
	name = "00000-" + unique + ".metadata.json"
	return snapshot, name, errors.Join(to.Put(ctx, listKey, list.Bytes()), to.Put(ctx, folder+"/metadata/"+name, metadata))
}

// metadataForm is written out because iceberg-go's own builder links a query engine.
const metadataForm = `{"format-version": %d, "table-uuid": "%s", "location": %s, "last-sequence-number": 1, "last-updated-ms": %d,
"last-column-id": %d, "current-schema-id": 0, "schemas": [%s],
"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}], "last-partition-id": 999,
"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}], "properties": {"write.format.default": "PARQUET"},
"current-snapshot-id": %d, "refs": {"main": {"snapshot-id": %[7]d, "type": "branch"}},
"snapshots": [{"sequence-number": 1, "snapshot-id": %[7]d, "timestamp-ms": %[4]d, "schema-id": 0, "manifest-list": %[8]s,
  "summary": {"operation": "append", "total-data-files": "%[9]d", "total-records": "%[10]d", "total-files-size": "%[11]d",
    "total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0"}}],
"snapshot-log": [{"timestamp-ms": %[4]d, "snapshot-id": %[7]d}], "metadata-log": []}
`
