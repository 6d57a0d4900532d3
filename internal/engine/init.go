package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
)

// InitRequest asks for a new project.
type InitRequest struct {
	Dir    string `json:"dir"`
	Source string `json:"source,omitempty"` // a database URL, a file or a folder
}

// InitResult tells what was written.
type InitResult struct {
	Path   string   `json:"path"`
	Tables []string `json:"tables"`
	// Unset names the environment variables that must be set before a refresh.
	Unset []string `json:"unset,omitempty"`
}

const starter = `# Paths are relative to this file; ${NAME} comes from the environment.
mart: mart.duckdb

# sources:
#   shop: postgres://reader:${SHOP_PASSWORD}@localhost/shop

# tables:
#   orders:
#     from: shop.orders
#   sales:
#     file: sales/*.csv
`

// Init writes a project file with a table for everything that the source holds.
func Init(ctx context.Context, r InitRequest, backends Backends) (InitResult, error) {
	result := InitResult{Path: filepath.Join(r.Dir, project.FileName), Tables: []string{}}
	if _, err := os.Lstat(result.Path); err == nil {
		return result, project.Problemf("%s exists already; edit it, or name another folder with --project", result.Path)
	}
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		return result, err
	}
	text := []byte(starter)
	if r.Source != "" {
		var from *project.Source
		var tables []project.Table
		url := backends.DatabaseFile(r.Source)
		if _, missing := os.Stat(r.Source); url != "" || missing != nil && project.IsURL(r.Source) {
			from, tables, err = discoverDatabase(ctx, cmp.Or(url, r.Source), dir, backends)
			result.Unset = from.Unset
		} else {
			tables, err = discoverFiles(ctx, r.Source, dir, backends)
		}
		if err != nil {
			return result, err
		}
		result.Tables = nameTables(tables)
		if text, err = project.DraftFile(from, tables); err != nil {
			return result, err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return result, err
	}
	return result, os.WriteFile(result.Path, text, 0o666)
}

func discoverDatabase(ctx context.Context, url, dir string, backends Backends) (*project.Source, []project.Table, error) {
	written, expanded, err := project.DraftSource(url, dir)
	if err != nil {
		return written, nil, err
	}
	from, err := backends.database(expanded, ".")
	if err != nil {
		return written, nil, project.Problemf("--source: %v", err)
	}
	tables, err := from.Discover(ctx)
	if err == nil && len(tables) == 0 {
		err = errors.New("the database has no table that this user may read; check the database's name and the user's privileges")
	}
	return written, tables, err
}

func discoverFiles(ctx context.Context, path, dir string, backends Backends) ([]project.Table, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return nil, project.Problemf("--source is neither a database URL nor a file or folder that exists")
	}
	tables, err := backends.Files(root).Discover(ctx)
	if err == nil && len(tables) == 0 {
		err = fmt.Errorf("%s holds no data file that Tidemark reads", path)
	}
	for i := range tables {
		// Only a file beside or below the project will move with it.
		if relative, err := filepath.Rel(dir, tables[i].File); err == nil && (filepath.IsLocal(relative) || !filepath.IsAbs(path)) {
			tables[i].File = relative
		}
	}
	return tables, err
}

var unfitInName = regexp.MustCompile(`[/\\\p{Cc}]`)

// nameTables makes the proposed names valid and distinct.
func nameTables(tables []project.Table) []string {
	names, taken := make([]string, len(tables)), map[string]bool{}
	for i := range tables {
		base := cmp.Or(unfitInName.ReplaceAllString(tables[i].Name, "_"), "table")
		if strings.HasPrefix(strings.ToLower(base), mart.Reserved) {
			base = "source" + base
		}
		name := base
		if taken[strings.ToLower(name)] && tables[i].Schema != "" {
			name = unfitInName.ReplaceAllString(tables[i].Schema, "_") + "_" + base
		}
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprint(base, "_", n)
		}
		tables[i].Name, names[i], taken[strings.ToLower(name)] = name, name, true
	}
	return names
}
