package iceberg

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/storage"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// settings are what the mart's URL says.
type settings struct {
	trino.Address
	compactAfter  int    // writes to a table
	keepSnapshots string // a duration, as Trino spells it
}

var (
	duration    = regexp.MustCompile(`^\d{1,6}[smhd]$`)
	plainSchema = regexp.MustCompile(`^[a-z0-9_]+$`)
)

func readSettings(options mart.Options) (s settings, err error) {
	if s.Address, err = trino.Parse(options.Location, options.Dir, "storage", "s3_endpoint", "s3_region", "compact_after", "keep_snapshots"); err != nil {
		return s, err
	}
	s.keepSnapshots = cmp.Or(s.Options.Get("keep_snapshots"), "7d")
	s.compactAfter, err = strconv.Atoi(cmp.Or(s.Options.Get("compact_after"), "24"))
	switch {
	case s.Catalog == "" || !plainSchema.MatchString(s.Schema) || s.Options.Get("storage") == "":
		return s, errors.New("the URL needs an Iceberg catalog, a schema of letters, digits and underscores, and a folder or bucket that the cluster reaches too, " +
			"as in trino://user@host:8080/iceberg/mart?storage=s3://bucket/marts")
	case err != nil || s.compactAfter < 1:
		return s, errors.New("`compact_after` must be a number of writes, from 1")
	case !duration.MatchString(s.keepSnapshots):
		return s, errors.New("`keep_snapshots` must be a span such as 7d or 12h")
	}
	return s, nil
}

// openStorage returns the schema's own part of the storage.
func (s settings) openStorage(session string) (storage.Storage, error) {
	place := s.Options.Get("storage")
	parsed, err := url.Parse(place)
	switch {
	case filepath.IsAbs(place):
	case err == nil && parsed.Scheme == "file" && parsed.Host == "" && parsed.Path != "":
		place = parsed.Path
	case err == nil && parsed.Scheme == "s3" && parsed.Host != "" && parsed.User == nil:
		return storage.NewS3(parsed.Host, path.Join(parsed.Path, s.Schema), s.Options.Get("s3_endpoint"), s.Options.Get("s3_region"), spoolOf(session))
	default:
		return nil, errors.New("`storage` must be s3://bucket/prefix, or the absolute path that a folder has on every node")
	}
	if _, err := os.Stat(place); err != nil { // else a folder that is not mounted would pass for a new mart
		return nil, fmt.Errorf("%w; create the folder that `storage` names, or mount it", err)
	}
	return storage.Folder(filepath.Join(place, s.Schema)), nil
}

// spoolOf is the local folder through which a session's files pass to and from S3.
func spoolOf(session string) string { return filepath.Join(os.TempDir(), "tidemark-"+session) }

func (s settings) publicSchema() string { return sqltext.Name(s.Catalog, s.Schema) }

// hiddenSchema holds every table but the users' own, and those too until their first commit.
func (s settings) hiddenSchema() string { return s.Schema + mart.Reserved }

func (s settings) session(name, timeZone string) trino.Session {
	properties := map[string]string{"enable_large_dynamic_filters": "true"}
	for name, value := range map[string]string{
		// Smaller files and row groups let a change skip more of a table.
		"target_max_file_size": "128MB", "parquet_writer_block_size": "16MB",
		// It would cost each write a second commit, and a pass over its rows.
		"collect_extended_statistics_on_write": "false",
		"expire_snapshots_min_retention":       s.keepSnapshots, "remove_orphan_files_min_retention": s.keepSnapshots,
	} {
		properties[s.Catalog+"."+name] = value
	}
	return trino.Session{Source: sourceOf(name), TimeZone: timeZone, Properties: properties}
}

// sourceOf marks a session's statements in the cluster's list of queries.
func sourceOf(session string) string { return "tidemark-" + session }
